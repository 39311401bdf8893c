#include "dispatch/allocation.hpp"

#include "base/fail.hpp"
#include "dispatch/batch_order.hpp"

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
  const ContextScope scope(context);
  const driver::RelaxedCapture relaxed;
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
  if (driver::is_off_limits()) return;
  context_.clean_up([this] { wait_to_free(context_, usage()); });
  if (is_exposed()) context_.part<ExposedRanges>().forget(range_);
  context_.failures().forget(*this);
}

void Allocation::use_on(const QueueState& queue) {
  const Context& user = queue.stream->context();
  if (&context_ != &user.home())
    fail("the buffer belongs to {}, but the stream is on device {}", context_.name_beside(user),
         user.device().ordinal);
  add_users(user_bits(queue));
}

void Allocation::expose(Exposure exposure) {
  if (exposure_.load(std::memory_order_acquire) >= exposure) return;
  api();
  context_.part<ExposedRanges>().remember(range_, exposure);
  for (Exposure old = exposure_; old < exposure && !exposure_.compare_exchange_weak(old, exposure);) continue;
  // Other code may now look, and expects a scope's work to be on the default stream already.
  if ((known_users() & scope_bit) != 0)
    submit_notes(context_, StreamRegistry::of(context_).activity().noting_for_default.get(), OnFailure::keep);
}

void expose(const Reference& reference, bool may_move) {
  if (reference.owner == nullptr) return;
  reference.owner->expose(may_move || reference.address == reference.owner->range().end ? Exposure::to_the_end
                                                                                        : Exposure::within);
}

}  // namespace ptxbind::detail
