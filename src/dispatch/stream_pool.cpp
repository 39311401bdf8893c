#include "dispatch/stream_pool.hpp"

#include <algorithm>

namespace ptxbind::detail {

using driver::api;

// A borrowed stream may be gone before its batch, and a buffer is made or dropped without naming it.
StreamPool::StreamPool(const StreamState& stream, std::size_t most_bytes)
    : stream_(stream),
      most_bytes_(most_bytes),
      is_available_((!stream.is_borrowed() || stream.is_default()) &&
                    device_attribute(stream.context().device().ordinal, cuda::device_has_pools) != 0) {}

StreamPool::~StreamPool() {
  if (holds_memory()) give_back();
  // A pool outlives its context, and the driver keeps it until its last buffer is freed.
  if (pool_ != nullptr && !driver::is_off_limits()) api().cuMemPoolDestroy.attempt(pool_.load());
}

/// False if `call` could not be made, or failed. The ordinary calls then do its work, and report any fault.
bool StreamPool::attempt(const std::function<void()>& call) const {
  return is_available_ && stream_.attempt(call);
}

std::unique_ptr<Allocation> StreamPool::take(std::size_t bytes) {
  std::unique_ptr<Allocation> block;
  if (bytes > most_bytes_) return block;
  attempt([&] {
    cuda::Pool pool = pool_;
    if (pool == nullptr) {
      const cuda::PoolProperties properties{.device = stream_.context().device().ordinal};
      api().cuMemPoolCreate(&pool, &properties);
      pool_ = pool;
      std::uint64_t kept_at_waits = most_bytes_;
      api().cuMemPoolSetAttribute(pool, cuda::pool_release_threshold, &kept_at_waits);
    }
    block = std::make_unique<Allocation>(stream_.context(), bytes, pool, stream_);
    const std::size_t idle = idle_bytes_;
    idle_bytes_ = idle - std::min(idle, bytes);
  });
  return block;
}

bool StreamPool::give(Allocation& block) {
  if (!block.is_pooled() || idle_bytes_ + block.capacity() > most_bytes_ ||
      !attempt([&] { block.free_in_order(stream_); }))
    return false;
  idle_bytes_ += block.capacity();
  return true;
}

void StreamPool::give_back() {
  if (pool_ == nullptr) return;
  idle_bytes_ = 0;
  stream_.context().clean_up([&] {
    wait_to_free(stream_.context(), {.users = stream_.bit()});  // That completes the frees in its order.
    api().cuMemPoolTrimTo(pool_.load(), 0);
  });
}

}  // namespace ptxbind::detail
