#include "dispatch/allocation.hpp"

#include "base/fail.hpp"
#include "dispatch/context_memory.hpp"
#include "dispatch/ordering.hpp"

namespace ptxbind::detail {

using driver::api;

namespace {

[[noreturn]] void fail_to_allocate(const Error& cause, const Context& context, std::size_t bytes,
                                   MemoryKind kind) {
  std::size_t free = 0;
  std::size_t total = 0;
  const bool known =
      kind != MemoryKind::pinned && api().cuMemGetInfo.attempt(&free, &total) == cuda::Status::success;
  const std::string place =
      kind == MemoryKind::pinned ? "of pinned memory" : fmt::format("on device {}", context.device().ordinal);
  throw Error(fmt::format("cannot allocate {} bytes {}{}: {}", bytes, place,
                          known ? fmt::format(", which has {} of {} free", free, total) : "", cause.what()),
              cause.status());
}

}  // namespace

Allocation::Allocation(Context& context, std::size_t bytes, MemoryKind kind)
    : context_(context), kind_(kind) {
  try {
    if (kind == MemoryKind::pinned) {
      host_memory_ = OwnedHostMemory::create(context, api().cuMemHostAlloc, bytes, 0U);
    } else if (kind == MemoryKind::managed) {
      device_memory_ =
          OwnedDeviceMemory::create(context, api().cuMemAllocManaged, bytes, cuda::memory_attach_global);
    } else {
      device_memory_ = OwnedDeviceMemory::create(context, api().cuMemAlloc, bytes);
    }
  } catch (const Error& cause) {
    fail_to_allocate(cause, context, bytes, kind);
  }
  const std::uint64_t address =
      host_memory_ ? reinterpret_cast<std::uint64_t>(host_memory_.get()) : device_memory_.get();
  range_ = {address, address + bytes};
}

Allocation::~Allocation() {
  context_.clean_up([this] { context_.ordering().wait_to_free(users()); });
  if (exposure_ != Exposure::none && !driver::is_off_limits()) context_.memory().forget_exposed(range_);
}

void Allocation::use_on(const StreamState& stream) {
  if (&context_ != &stream.context()) {
    fail("the buffer belongs to {}, but the stream is on device {}", context_.name_beside(stream.context()),
         stream.context().device().ordinal);
  }
  add_user(stream);
}

void Allocation::expose(Exposure exposure) {
  if (exposure_.load(std::memory_order_acquire) >= exposure) return;
  api();
  users_ = all_streams;
  context_.memory().remember_exposed(range_, exposure);
  exposure_ = exposure;
}

void expose(const Reference& reference, bool may_move) {
  if (reference.owner == nullptr) return;
  reference.owner->expose(may_move || reference.address == reference.owner->range().end ? Exposure::to_the_end
                                                                                        : Exposure::within);
}

}  // namespace ptxbind::detail
