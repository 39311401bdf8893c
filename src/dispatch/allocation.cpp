#include "dispatch/allocation.hpp"

#include <array>
#include <bit>

#include "base/fail.hpp"
#include "base/scope_exit.hpp"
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

[[noreturn]] void fail_dropped() { fail("the buffer has been destroyed"); }

constexpr std::size_t widest_zero_word = 16;

}  // namespace

Allocation::Allocation(Context& context, std::size_t bytes, MemoryKind kind)
    : context_(context), kind_(kind), capacity_(bytes) {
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

Allocation::Allocation(Context& context, std::size_t bytes, cuda::Pool pool,
                       const std::shared_ptr<StreamState>& stream)
    : context_(context),
      kind_(MemoryKind::device),
      users_(stream->bit()),
      capacity_(bytes),
      stream_(stream),
      device_memory_(
          OwnedDeviceMemory::create(context, api().cuMemAllocFromPoolAsync, bytes, pool, stream->native())) {
  range_ = {device_memory_.get(), device_memory_.get() + bytes};
}

Allocation::~Allocation() {
  if (driver::is_off_limits()) return;
  if (device_memory_ || host_memory_) context_.clean_up([this] { wait_to_free(context_, usage()); });
  if (own_shadow_) own_shadow_->abandon();
  if (is_exposed()) context_.part<ExposedRanges>().forget(range_);
  context_.failures().forget(*this);
}

void Allocation::use_on(QueueState& queue) {
  const Context& user = queue.stream->context();
  if (&context_ != &user.home())
    fail("the buffer belongs to {}, but the stream is on device {}", context_.name_beside(user),
         user.device().ordinal);
  add_user(queue);
}

const std::shared_ptr<Shadow>& Allocation::make_shadow() {
  if (shadow() != nullptr) return own_shadow_;
  const std::lock_guard lock(first_use_mutex_);
  if (!own_shadow_) own_shadow_ = Shadow::make(context_, range_);
  shadow_ = own_shadow_.get();
  return own_shadow_;
}

void Allocation::zero(std::size_t element_size) {
  if (reuse_ == Reuse::none) return zero_now();
  // With a thread for each element, the fill can be fused with its neighbours.
  zero_word_bytes_ = 1U << std::countr_zero(element_size | widest_zero_word);
  reuse_ = Reuse::needs_zeros;
}

void Allocation::zero_now() {
  transfer_unordered(context_, [&](cuda::Stream stream) {
    api().cuMemsetD8Async(range_.begin, 0, range_.end - range_.begin, stream);
  });
}

void Allocation::drop_on(const std::shared_ptr<StreamState>& stream) {
  if (stream_ != stream) stream_ = stream;
  is_temporary_ = true;
  reuse_ = Reuse::dropped;
}

void Allocation::free_in_order() {
  api().cuMemFreeAsync(device_memory_.get(), stream_->native());
  device_memory_.disown();
}

void Allocation::prepare_for(QueueState& queue) {
  const std::lock_guard lock(first_use_mutex_);
  if (reuse_ == Reuse::zeroing) return;  // This is that fill.
  if (reuse_ != Reuse::needs_zeros || queue.stream != stream_.get() || stream_->is_captured_by_program())
    return settle();
  reuse_ = Reuse::zeroing;
  const ScopeExit unless_filled([this] {
    if (reuse_ == Reuse::zeroing) reuse_ = Reuse::needs_zeros;
  });
  const std::shared_ptr<Allocation> unowned(std::shared_ptr<void>(), this);
  const std::array<std::byte, widest_zero_word> zeros{};
  Internals::make<Memory>(unowned, Reference{range_.begin, this}, range_.end - range_.begin)
      .fill(zeros.data(), zero_word_bytes_, queue.queue());
  reuse_ = Reuse::in_order;
  if (queue.recorder != nullptr) queue.recorder->mark_zeroing(*this);
}

void Allocation::settle() {
  if (reuse_ == Reuse::none) return;
  const std::lock_guard lock(first_use_mutex_);
  if (reuse_ == Reuse::dropped) fail_dropped();
  if (reuse_ == Reuse::none) return;
  refuse_wait_in_capture();
  const ContextScope scope(context_);
  const driver::RelaxedCapture relaxed;
  wait_to_free(context_, {.users = known_users()});
  if (reuse_ == Reuse::needs_zeros) zero_now();
  is_temporary_ = false;
  reuse_ = Reuse::none;
}

void Allocation::lose_zeros() {
  Reuse expected = Reuse::in_order;
  reuse_.compare_exchange_strong(expected, Reuse::needs_zeros);
}

void Allocation::expose(Exposure exposure) {
  if (exposure_.load(std::memory_order_acquire) >= exposure) return;
  api();
  settle();
  if (Shadow* own = shadow()) own->recall();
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
