#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <ptxbind/export.hpp>

namespace ptxbind {

/// The driver and devices as this process sees them.
struct Diagnosis {
  /// One GPU.
  struct DeviceInfo {
    int ordinal = 0;               ///< its number
    std::string name;              ///< as the driver gives it
    int capability = 0;            ///< 10 * major + minor
    std::size_t memory_bytes = 0;  ///< in all, whether free or not
  };

  /// Something that keeps kernels from running.
  struct Problem {
    std::string cause;   ///< what is wrong
    std::string remedy;  ///< what to do about it
  };

  std::string driver;               ///< the library that was tried
  int driver_version = 0;           ///< 1000 * major + 10 * minor; 0 if it did not answer
  std::vector<DeviceInfo> devices;  ///< in the order of their numbers
  std::vector<Problem> problems;    ///< empty if kernels can run
};

/// Whether there is a working driver with a device.
PTXBIND_API bool available() noexcept;

/// Reports problems and does not throw for them.
PTXBIND_API Diagnosis diagnose();

/// As `ptxbind doctor` prints it.
PTXBIND_API std::string to_string(const Diagnosis& diagnosis);

/// The totals of one kernel.
struct KernelTime {
  std::string name;                ///< the kernel's
  std::size_t launches = 0;        ///< whether timed or not
  std::size_t timed_launches = 0;  ///< those seen to have finished
  double milliseconds = 0;         ///< on the GPU, for those
};

/// Each kernel's times so far, the slowest first. Empty without PTXBIND_PROFILE or PTXBIND_SYNC.
PTXBIND_API std::vector<KernelTime> kernel_times();

}  // namespace ptxbind
