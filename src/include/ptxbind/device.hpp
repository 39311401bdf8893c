#pragma once

#include <cstddef>
#include <string>

#include <ptxbind/count.hpp>
#include <ptxbind/export.hpp>

struct CUctx_st;

namespace ptxbind {

/// A GPU. Buffers, streams and launches go to the thread's current context,
/// or with none to device 0's primary one.
class PTXBIND_API Device {
 public:
  /// By its number, from 0. Throws if there is no such device.
  explicit Device(int ordinal);

  static int count();       ///< how many there are
  static Device current();  ///< that of the thread's current context

  int ordinal() const { return ordinal_; }  ///< its number
  std::string name() const;                 ///< as the driver gives it
  int capability() const;                   ///< 10 * major + minor
  int multiprocessors() const;              ///< how many it has
  std::size_t memory_bytes() const;         ///< in all, whether free or not
  std::size_t max_shared_bytes() const;     ///< static and dynamic together, for one block

  /// Makes the device's primary context current on this thread, as `cudaSetDevice` does.
  void make_current() const;

  bool operator==(const Device&) const = default;

 private:
  int ordinal_;
};

/// Makes a device current until the end of the scope.
class PTXBIND_API DeviceScope {
 public:
  /// Remembers the thread's context, which the destructor makes current again.
  explicit DeviceScope(Device device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  CUctx_st* previous_ = nullptr;
};

/// Submits every batch of the current context and waits for all of its work.
PTXBIND_API void synchronize();

/// Limits the threads that compile in the background, over PTXBIND_THREADS. By default there is one a core.
PTXBIND_API void set_background_threads(Count most);

}  // namespace ptxbind
