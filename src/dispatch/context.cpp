#include "dispatch/context.hpp"

#include <deque>
#include <map>

#include "base/fail.hpp"
#include "base/immortal.hpp"
#include "base/scope_exit.hpp"

namespace ptxbind::detail {
namespace {

using cuda::Status;
using driver::api;

struct Contexts {
  std::recursive_mutex mutex;  ///< a green context asks for its primary one while it is recorded
  std::deque<Context> records;
  std::map<cuda::Context, Context*> newest;
  std::map<int, cuda::Context> primaries;
};

bool says_gone(Status status) {
  return status == Status::context_is_destroyed || status == Status::invalid_context ||
         status == Status::invalid_value || status == Status::deinitialized;
}

/// Whether a context can be used. One that was reset stays current, but fails until it is retained again.
bool is_active(cuda::Context handle) {
  unsigned long long id = 0;
  if (api().cuCtxGetId) return !says_gone(api().cuCtxGetId.attempt(handle, &id));
  api().cuCtxPushCurrent.attempt(handle);
  std::size_t free = 0;
  std::size_t total = 0;
  const bool active = !says_gone(api().cuMemGetInfo.attempt(&free, &total));
  api().cuCtxPopCurrent.attempt(&handle);
  return active;
}

/// Brings back a primary context that was reset, as cudart does after `cudaDeviceReset`.
void reactivate_current(cuda::Context handle) {
  cuda::Device ordinal = 0;
  auto& contexts = immortal<Contexts>();
  if (api().cuCtxGetDevice.attempt(&ordinal) != Status::success) {
    const std::lock_guard lock(contexts.mutex);
    if (const auto known = contexts.newest.find(handle); known != contexts.newest.end()) {
      ordinal = known->second->device().ordinal;
    }
  }
  if (Context::primary(ordinal) != handle) {
    throw Error("the thread's current CUDA context has been destroyed",
                static_cast<int>(Status::context_is_destroyed));
  }
}

/// Null unless the current context is a green one.
cuda::GreenContext current_green_context() {
  cuda::GreenContext green = nullptr;
  if (!api().cuStreamGetGreenCtx) return green;
  // A stream of our own is asked, because a question about one in the program's capture can spoil that.
  const driver::RelaxedCapture relaxed;
  cuda::Stream probe = nullptr;
  api().cuStreamCreate(&probe, cuda::stream_non_blocking);
  const ScopeExit destroy([&] { api().cuStreamDestroy.attempt(probe); });
  api().cuStreamGetGreenCtx(probe, &green);
  return green;
}

int current_ordinal() {
  cuda::Device ordinal = 0;
  api().cuCtxGetDevice(&ordinal);
  return ordinal;
}

}  // namespace

int device_attribute(int ordinal, int attribute) {
  int value = 0;
  api().cuDeviceGetAttribute(&value, attribute, ordinal);
  return value;
}

std::string device_name(int ordinal) {
  char name[256] = {};
  api().cuDeviceGetName(name, sizeof name - 1, ordinal);
  return name;
}

DeviceLimits query_limits(int ordinal) {
  const auto get = [&](int attribute) { return device_attribute(ordinal, attribute); };
  const auto plain_shared = static_cast<std::size_t>(get(cuda::device_shared_per_block));
  return {
      .ordinal = ordinal,
      .sm = 10 * get(cuda::device_major) + get(cuda::device_minor),
      .multiprocessors = get(cuda::device_multiprocessors),
      .block = {get(cuda::device_max_block_x), get(cuda::device_max_block_y), get(cuda::device_max_block_z)},
      .grid = {get(cuda::device_max_grid_x), get(cuda::device_max_grid_y), get(cuda::device_max_grid_z)},
      .shared_without_opt_in = plain_shared,
      .shared = std::max<std::size_t>(plain_shared, get(cuda::device_shared_per_block_opt_in))};
}

Context& Context::find_current() {
  cuda::Context handle = nullptr;
  api().cuCtxGetCurrent(&handle);
  if (handle == nullptr) {
    handle = primary(0);
    api().cuCtxSetCurrent(handle);
  } else if (!is_active(handle)) {
    reactivate_current(handle);
  }
  last_used_ = &of(handle);
  return *last_used_;
}

Context& Context::of(cuda::Context handle) {
  auto& contexts = immortal<Contexts>();
  const std::lock_guard lock(contexts.mutex);
  Context*& record = contexts.newest[handle];
  try {
    if (record != nullptr && record->is_alive()) return *record;
    api().cuCtxPushCurrent(handle);
    const ScopeExit pop([popped = handle]() mutable { api().cuCtxPopCurrent.attempt(&popped); });
    Context* home = current_green_context() != nullptr ? &of(primary(current_ordinal())) : nullptr;
    record = &contexts.records.emplace_back(handle, contexts.records.size(), home);
    return *record;
  } catch (...) {
    if (record == nullptr) contexts.newest.erase(handle);
    throw;
  }
}

cuda::Context Context::primary(int ordinal) {
  api();
  auto& contexts = immortal<Contexts>();
  const std::lock_guard lock(contexts.mutex);
  cuda::Context& handle = contexts.primaries[ordinal];
  // Never released: buffers and modules may be in use until exit, when the driver must not be called.
  if (handle == nullptr || !is_active(handle)) api().cuDevicePrimaryCtxRetain(&handle, ordinal);
  return handle;
}

Context::Context(cuda::Context handle, std::size_t serial, Context* home)
    : handle_(handle),
      serial_(serial),
      home_(home != nullptr ? home : this),
      device_(query_limits(current_ordinal())) {
  if (home != nullptr) {
    cuda::DeviceResource share;
    api().cuGreenCtxGetDevResource(current_green_context(), &share, cuda::resource_multiprocessors);
    device_.multiprocessors = static_cast<int>(share.multiprocessors);
  }
  if (api().cuCtxGetId) {
    api().cuCtxGetId(handle, &id_);
  } else {
    const driver::RelaxedCapture relaxed;
    api().cuMemAlloc(&witness_, 1);
    if (const Status status = api().cuPointerGetAttribute.attempt(&id_, cuda::pointer_buffer_id, witness_);
        status != Status::success) {
      api().cuMemFree.attempt(witness_);
      driver::fail_with(status, "cuPointerGetAttribute");
    }
  }
}

void* Context::make_part(std::atomic<void*>& slot, void* (*make)(Context&)) {
  const std::lock_guard lock(parts_mutex_);
  if (slot == nullptr) slot = make(*this);
  return slot;
}

bool Context::has_current_handle() const {
  cuda::Context handle = nullptr;
  return api().cuCtxGetCurrent.attempt(&handle) == Status::success && handle == handle_;
}

bool Context::is_alive() const {
  unsigned long long id = 0;
  const Status status = witness_ == 0
                            ? api().cuCtxGetId.attempt(handle_, &id)
                            : api().cuPointerGetAttribute.attempt(&id, cuda::pointer_buffer_id, witness_);
  // Any other failure, such as a kernel's fault, is for the next call to report.
  return status == Status::success ? id == id_ : !says_gone(status);
}

std::string Context::name_beside(const Context& other) const {
  if (!is_alive()) return "a context that has since been reset or destroyed";
  return fmt::format("{}device {}", device_.ordinal == other.device_.ordinal ? "another context of " : "",
                     device_.ordinal);
}

void ContextScope::push(const Context& context) {
  if (!context.is_alive()) {
    throw Error(
        fmt::format("this object's context on device {} has been reset or destroyed; create the object again",
                    context.device().ordinal),
        static_cast<int>(Status::context_is_destroyed));
  }
  api().cuCtxPushCurrent(context.handle());
  pushed_ = true;
}

}  // namespace ptxbind::detail
