#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <ptxbind/export.hpp>

namespace ptxbind {

/// The driver and devices as this process sees them.
struct Diagnosis {
  struct DeviceInfo {
    int ordinal = 0;
    std::string name;
    int capability = 0;  ///< 10 * major + minor
    std::size_t memory_bytes = 0;
  };

  struct Problem {
    std::string cause;
    std::string remedy;
  };

  std::string driver;      ///< the library that was tried
  int driver_version = 0;  ///< 1000 * major + 10 * minor; 0 if it did not answer
  std::vector<DeviceInfo> devices;
  std::vector<Problem> problems;
};

/// Whether there is a working driver with a device.
PTXBIND_API bool available() noexcept;

/// Reports problems and does not throw for them.
PTXBIND_API Diagnosis diagnose();

/// As `ptxbind doctor` prints it.
PTXBIND_API std::string to_string(const Diagnosis& diagnosis);

struct KernelTime {
  std::string name;
  std::size_t launches = 0;
  std::size_t timed_launches = 0;  ///< those seen to have finished
  double milliseconds = 0;         ///< on the GPU, for those
};

/// Each kernel's times so far, the slowest first. Empty without PTXBIND_PROFILE or PTXBIND_SYNC.
PTXBIND_API std::vector<KernelTime> kernel_times();

}  // namespace ptxbind
