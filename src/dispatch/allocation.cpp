#include "dispatch/allocation.hpp"

#include <vector>

#include "base/fail.hpp"
#include "base/immortal.hpp"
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

/// A pool's memory outlives its context, as cuCtxDestroy's page says, but freeing it needs a live one.
class StrandedMemory {
 public:
  void add(cuda::Address address) {
    const std::lock_guard lock(mutex_);
    addresses_.push_back(address);
  }

  void free_all() {
    const std::lock_guard lock(mutex_);
    for (const cuda::Address address : std::exchange(addresses_, {})) api().cuMemFree.attempt(address);
  }

 private:
  std::mutex mutex_;
  std::vector<cuda::Address> addresses_;
};

}  // namespace

Allocation::Allocation(Context& context, std::size_t bytes, MemoryKind kind)
    : context_(context), kind_(kind), capacity_(bytes) {
  const ContextScope scope(context);
  const driver::RelaxedCapture relaxed;
  immortal<StrandedMemory>().free_all();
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

Allocation::Allocation(Context& context, std::size_t bytes, cuda::Pool pool, const StreamState& stream)
    : context_(context),
      kind_(MemoryKind::device),
      users_(stream.bit()),
      capacity_(bytes),
      is_pooled_(true),
      device_memory_(
          OwnedDeviceMemory::create(context, api().cuMemAllocFromPoolAsync, bytes, pool, stream.native())) {
  range_ = {device_memory_.get(), device_memory_.get() + bytes};
}

Allocation::~Allocation() {
  if (driver::is_off_limits()) return;
  if (device_memory_ || host_memory_) context_.clean_up([this] { wait_to_free(context_, usage()); });
  if (is_pooled_ && device_memory_ && !context_.is_alive()) immortal<StrandedMemory>().add(range_.begin);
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

void Allocation::keep_in_place() {
  if (!is_kept_in_place_) is_kept_in_place_ = true;  // A store at every launch would cost more.
  if (Shadow* own = shadow()) own->retire();
}

const std::shared_ptr<Shadow>& Allocation::make_shadow(const StreamState& stream) {
  if (shadow() != nullptr) return own_shadow_;
  const std::lock_guard lock(first_use_mutex_);
  if (!own_shadow_) own_shadow_ = Shadow::make(stream, range_);
  shadow_ = own_shadow_.get();
  return own_shadow_;
}

void Allocation::expose(Exposure exposure) {
  if (reuse_ != Reuse::none) {
    api();
    settle();
  }
  expose_in_order(exposure);
}

void Allocation::expose_in_order(Exposure exposure) {
  if (exposure_.load(std::memory_order_acquire) >= exposure) return;
  api();
  keep_in_place();
  context_.part<ExposedRanges>().remember(range_, exposure, kind_ != MemoryKind::device);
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
