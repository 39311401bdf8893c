#include "dispatch/pending_read.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "base/fail.hpp"
#include "dispatch/allocation.hpp"
#include "dispatch/batch_order.hpp"
#include "dispatch/host_wait.hpp"
#include "dispatch/read_ahead.hpp"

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

/// Whether the streams outside `ahead` are known to hold no multiprocessor.
bool others_are_idle(Context& home, StreamSet ahead) {
  constexpr std::size_t most_to_ask = 4;  // Each takes up to 2 us.
  StreamRegistry& registry = StreamRegistry::of(home);
  if (registry.has_orphans(all_streams & ~ahead)) return false;
  const Streams others = registry.in(all_streams & ~ahead);
  return others.size() <= most_to_ask && std::ranges::all_of(others, [&](const auto& stream) {
           // Other code may begin a capture just as we ask a stream that it has.
           if (stream->is_default()) return (registry.activity().default_in_use & stream->bit()) == 0;
           const ContextScope scope(stream->context());
           const driver::RelaxedCapture relaxed;
           return !stream->is_shared() && stream->is_idle();
         });
}

PolledReads::Lease take_slot(const Reference& from, std::size_t bytes) {
  if (from.owner->kind() != MemoryKind::device) return nullptr;
  return PolledReads::of(from.owner->context()).take(from.address, bytes);
}

// A polled read needs room on a multiprocessor, and a kernel on another stream may hold them all until the
// host has the value. So a read that could meet one is a copy.
PolledReads::Lease slot_for_queued_read(const QueueState& queue, const Reference& from, std::size_t bytes) {
  StreamState& stream = *queue.stream;
  // The slots' graphs are the home context's.
  if (&stream.context() != &stream.context().home()) return nullptr;
  PolledReads::Lease slot = take_slot(from, bytes);
  if (!slot || (queue.recorder != nullptr && stream.pending().has_notes())) return slot;
  const StreamSet ahead = stream.bit() | default_if_ordered_with(stream);
  const bool is_watched =
      ((from.owner->possible_users() | stream.activity().unbounded) & all_streams & ~ahead) != 0;
  return !is_watched && others_are_idle(stream.context(), ahead) ? std::move(slot) : nullptr;
}

}  // namespace

PolledReads::Lease slot_for_read(const Reference& from, std::size_t bytes) {
  PolledReads::Lease slot = take_slot(from, bytes);
  if (!slot || from.owner->is_exposed()) return slot;  // The host then waits for every stream first.
  Context& home = from.owner->context();
  const StreamActivity& activity = StreamRegistry::of(home).activity();
  const StreamSet awaited = from.owner->known_users() | activity.unbounded | activity.default_in_use;
  return others_are_idle(home, awaited) ? std::move(slot) : nullptr;
}

void refuse_captured_transfer(cuda::Stream stream) {
  if (driver::is_capturing(stream))
    fail("an upload or read cannot be captured into a graph; copy through a pinned buffer");
}

ReadState::ReadState(const QueueState& queue, const Reference& from, std::size_t bytes)
    : context_(queue.stream->context().home()),
      stream_bit_(queue.stream->bit()),
      awaited_{.stream = queue.stream, .buffer = from.owner},
      from_(from),
      bytes_(bytes),
      lull_(queue.stream->activity().lull.current()),
      slot_(slot_for_queued_read(queue, from, bytes)),
      staging_(slot_ ? Staging{} : context_.part<StagingPool>().take(bytes)) {}

ReadState::~ReadState() {
  if (!staging_.memory) return;
  context_.clean_up([this] {
    if (is_copy_) api().cuEventSynchronize(staging_.arrived.get());
    context_.part<StagingPool>().give_back(std::move(staging_));
  });
}

void ReadState::start(cuda::Stream stream) {
  refuse_captured_transfer(stream);
  if (PolledReads::Lease made_ahead = ReadAhead::of(context_).claim(lull_, stream, from_, bytes_)) {
    slot_ = std::move(made_ahead);
  } else if (slot_) {
    slot_->launch(stream);
  } else {
    is_copy_ = true;
    api().cuMemcpyDtoHAsync(staging_.memory.get(), from_.address, bytes_, stream);
    after_queued_read(stream, [&] { api().cuEventRecord(staging_.arrived.get(), stream); });
  }
  started_ = true;
}

void ReadState::mark_started(cuda::Stream stream) {
  slot_->mark(stream);
  started_ = true;
}

const std::byte* ReadState::wait() {
  if (is_copy_) {
    api().cuEventSynchronize(staging_.arrived.get());
    return static_cast<const std::byte*>(staging_.memory.get());
  }
  const std::lock_guard lock(mutex_);
  if (slot_) {
    polled_.resize(bytes_);
    slot_->collect(polled_.data());
    slot_ = nullptr;
  }
  return polled_.data();
}

void ReadState::collect(void* to, std::size_t offset, std::size_t bytes) {
  const std::byte* values = nullptr;
  await(context_, awaited_, [&] {
    refuse_wait_in_capture();
    if (!started_) submit_notes(context_, stream_bit_, OnFailure::throw_to_owner);
    if (started_) values = wait();
  });
  if (values == nullptr) fail("the read did not run, because its batch failed before it");
  std::memcpy(to, values + offset, bytes);
  if (is_copy_) PolledReads::of(context_).count_copy(bytes_);
}

void collect(ReadState* read, void* to, std::size_t offset, std::size_t bytes) {
  if (read != nullptr) read->collect(to, offset, bytes);
}

}  // namespace ptxbind::detail
