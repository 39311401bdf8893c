// A driver context as the library knows it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <exception>
#include <mutex>
#include <string>
#include <utility>

#include <ptxbind/launch.hpp>

#include "dispatch/failures.hpp"
#include "driver/api.hpp"
#include "driver/lifetime.hpp"

namespace ptxbind::detail {

/// What the layers above keep for each context. See Context::part().
enum class ContextPart : std::uint8_t {
  streams,
  default_stream,
  capture_lock,
  transfers,
  exposed_ranges,
  program_memory,
  staging,
  polled_reads,
  read_ahead,
  temporaries,
  scratch,
  load_gate,
  kernel_cache,
  count
};

struct DeviceLimits {
  int ordinal = 0;
  int sm = 0;
  int multiprocessors = 0;
  Dim3 block;
  Dim3 grid;
  std::size_t shared_without_opt_in = 0;
  std::size_t shared = 0;
};

int device_attribute(int ordinal, int attribute);
std::string device_name(int ordinal);
DeviceLimits query_limits(int ordinal);

/// Lasts as long as the process, so that whatever outlives its context can still find that out. A context
/// that is reset, or destroyed and made again at the same address, gets a new record.
class Context {
 public:
  /// This thread's. With none, device 0's primary context becomes current, as under cudart.
  static Context& current() {
    return last_used_ != nullptr && last_used_->is_current() ? *last_used_ : find_current();
  }
  static Context& of(cuda::Context handle);
  static cuda::Context primary(int ordinal);

  /// The context must be current. `home` is null unless it is a green one.
  Context(cuda::Context handle, std::size_t serial, Context* home);

  cuda::Context handle() const { return handle_; }
  std::size_t serial() const { return serial_; }
  const DeviceLimits& device() const { return device_; }

  /// A green context is some multiprocessors of a primary one, whose memory, modules and events it shares.
  /// This gives that primary context, and for any other the context itself.
  Context& home() const { return *home_; }

  FailureLog& failures() const { return home_->failures_; }

  /// The context's one `Part`, which is made from the context at first use and never destroyed.
  template <class Part>
  Part& part() {
    std::atomic<void*>& slot = parts_[static_cast<std::size_t>(Part::slot)];
    void* made = slot.load(std::memory_order_acquire);
    if (made == nullptr) [[unlikely]]
      made = make_part(slot, [](Context& context) -> void* { return new Part(context); });
    return *static_cast<Part*>(made);
  }

  bool is_current() const {
    if (witness_ != 0) [[unlikely]]
      return has_current_handle() && is_alive();
    unsigned long long id = 0;
    return driver::api().cuCtxGetId.function(nullptr, &id) == cuda::Status::success && id == id_;
  }

  bool has_current_handle() const;
  bool is_alive() const;

  /// `device 1`, or `another context of device 0` where `other` is on the same device.
  std::string name_beside(const Context& other) const;

  /// Runs the driver calls of a destructor, unless the context or the driver is gone.
  /// They disturb nobody's stream capture, and a failure is kept for this thread's next wait.
  template <class Cleanup>
  void clean_up(const Cleanup& cleanup) noexcept;

 private:
  static Context& find_current();
  void* make_part(std::atomic<void*>& slot, void* (*make)(Context&));

  [[gnu::tls_model("initial-exec")]] static inline thread_local constinit Context* last_used_ = nullptr;

  cuda::Context handle_;
  std::size_t serial_;
  unsigned long long id_ = 0;
  cuda::Address witness_ = 0;  ///< before CUDA 12, an allocation whose unique id stands in for the context's
  Context* home_;
  std::array<std::atomic<void*>, static_cast<std::size_t>(ContextPart::count)> parts_{};
  DeviceLimits device_;
  std::recursive_mutex parts_mutex_;  ///< held while a part is made, which may need another
  FailureLog failures_;
};

/// Makes a context current until the end of the scope, and then leaves the thread's own as it was.
class ContextScope {
 public:
  explicit ContextScope(const Context& context) {
    // The handle first: asking a thread with no context for its id is an error that compute-sanitizer counts.
    if (!context.has_current_handle() || !context.is_current()) push(context);
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    cuda::Context popped = nullptr;
    if (pushed_) driver::api().cuCtxPopCurrent.attempt(&popped);
  }

 private:
  void push(const Context& context);

  bool pushed_ = false;
};

template <class Cleanup>
void Context::clean_up(const Cleanup& cleanup) noexcept {
  if (driver::is_off_limits()) return;
  try {
    if (!is_alive()) return;
    const ContextScope scope(*this);
    const driver::RelaxedCapture relaxed;
    cleanup();
  } catch (...) {
    failures().add({std::current_exception()});
  }
}

/// A driver object of a context, released through the call `release`.
template <class Handle, auto release>
class Owned {
 public:
  Owned() = default;
  Owned(Context& context, Handle handle) : context_(&context.home()), handle_(handle) {}
  Owned(Owned&& other) noexcept : context_(other.context_), handle_(std::exchange(other.handle_, Handle{})) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(context_, other.context_);
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() {
    if (*this) context_->clean_up([this] { (driver::api().*release)(handle_); });
  }

  /// From a call that writes the handle through its first parameter.
  template <class Call, class... Args>
  static Owned create(Context& context, const Call& call, Args... args) {
    Handle handle{};
    call(&handle, args...);
    return {context, handle};
  }

  explicit operator bool() const { return handle_ != Handle{}; }
  Handle get() const { return handle_; }
  void disown() { handle_ = Handle{}; }

 private:
  Context* context_ = nullptr;
  Handle handle_{};
};

using OwnedModule = Owned<cuda::Module, &cuda::Api::cuModuleUnload>;
using OwnedStream = Owned<cuda::Stream, &cuda::Api::cuStreamDestroy>;
using OwnedEvent = Owned<cuda::Event, &cuda::Api::cuEventDestroy>;
using OwnedGraph = Owned<cuda::Graph, &cuda::Api::cuGraphDestroy>;
using OwnedExecutable = Owned<cuda::GraphExec, &cuda::Api::cuGraphExecDestroy>;
using OwnedDeviceMemory = Owned<cuda::Address, &cuda::Api::cuMemFree>;
using OwnedHostMemory = Owned<void*, &cuda::Api::cuMemFreeHost>;

/// The context must be current.
inline OwnedEvent create_event(Context& context, unsigned flags = cuda::event_disable_timing) {
  return OwnedEvent::create(context, driver::api().cuEventCreate, flags);
}

}  // namespace ptxbind::detail
