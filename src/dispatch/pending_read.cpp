#include "dispatch/pending_read.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "base/fail.hpp"
#include "dispatch/batch_order.hpp"
#include "dispatch/host_wait.hpp"

namespace ptxbind::detail {
namespace {

using driver::api;

/// Pinning memory takes hundreds of microseconds, so small blocks are kept.
class StagingPool {
 public:
  static constexpr ContextPart slot = ContextPart::staging;
  explicit StagingPool(Context& home) : context_(home) {}

  Staging take(std::size_t bytes) {
    const std::size_t capacity = bytes > largest_kept ? bytes : std::bit_ceil(std::max(bytes, smallest));
    {
      const std::lock_guard lock(mutex_);
      if (const auto kept = std::ranges::find(kept_, capacity, &Staging::capacity); kept != kept_.end()) {
        Staging staging = std::move(*kept);
        kept_.erase(kept);
        return staging;
      }
    }
    const driver::RelaxedCapture relaxed;
    OwnedHostMemory memory = OwnedHostMemory::create(context_, api().cuMemHostAlloc, capacity, 0U);
    OwnedEvent arrived = create_event(context_);
    return {std::move(memory), capacity, std::move(arrived)};
  }

  void give_back(Staging staging) {
    const std::lock_guard lock(mutex_);
    if (staging.capacity <= largest_kept && kept_.size() < most_kept) kept_.push_back(std::move(staging));
  }

 private:
  static constexpr std::size_t smallest = 4096;
  static constexpr std::size_t largest_kept = std::size_t{4} << 20;
  static constexpr std::size_t most_kept = 16;

  Context& context_;
  std::mutex mutex_;
  std::vector<Staging> kept_;
};

}  // namespace

ReadState::ReadState(const StreamState& stream, const Allocation& buffer, std::size_t bytes)
    : context_(stream.context().home()),
      stream_bit_(stream.bit()),
      awaited_{.stream = &stream, .buffer = &buffer},
      bytes_(bytes),
      staging_(context_.part<StagingPool>().take(bytes)) {}

ReadState::~ReadState() {
  context_.clean_up([this] {
    api().cuEventSynchronize(staging_.arrived.get());
    context_.part<StagingPool>().give_back(std::move(staging_));
  });
}

void ReadState::start(cuda::Address from, cuda::Stream stream) {
  api().cuMemcpyDtoHAsync(staging_.memory.get(), from, bytes_, stream);
  api().cuEventRecord(staging_.arrived.get(), stream);
  started_ = true;
}

void ReadState::collect(void* to) {
  await(context_, awaited_, [this] {
    refuse_wait_in_capture();
    if (!started_) submit_notes(context_, stream_bit_, OnFailure::throw_to_owner);
    if (started_) api().cuEventSynchronize(staging_.arrived.get());
  });
  if (!started_) fail("the read did not run, because its batch failed before it");
  std::memcpy(to, staging_.memory.get(), bytes_);
}

void collect(ReadState* read, void* to) {
  if (read != nullptr) read->collect(to);
}

}  // namespace ptxbind::detail
