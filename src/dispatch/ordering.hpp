// Keeps the host, streams and batches of one context in order, with no event for each launch: a buffer has
// the set of streams that have used it, and the host waits for those.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "dispatch/stream_state.hpp"

namespace ptxbind::detail {

class Ordering {
 public:
  explicit Ordering(Context& context);

  StreamState& legacy() const { return *legacy_; }
  const std::shared_ptr<StreamState>& shared_legacy() const { return legacy_; }

  /// Takes over a new stream, or finds the record of a borrowed one.
  std::shared_ptr<StreamState> add(cuda::Stream native, StreamState::Origin origin);
  void remove(const StreamState& stream, bool idle);

  /// Notes that kernels on `stream` may reach any buffer, through pointers that they load from memory.
  void mark_unbounded(const StreamState& stream) { add_to(unbounded_, stream.bit()); }

  StreamSet noting() const { return noting_.load(std::memory_order_acquire); }
  void set_noting(const StreamState& stream, bool noting);

  /// Counts the live batches of a stream that the legacy stream does not wait for.
  void count_detached_batch(const StreamState& stream, int change);

  /// Before work goes straight to `stream` that shares memory with the streams in `related`:
  /// submits the batches that it may depend on, and puts it after them.
  void precede(StreamState& stream, StreamSet related) {
    if (has_batches()) [[unlikely]]
      follow_batches(stream, related);
  }

  bool has_batches() const { return (noting() | detached_.load(std::memory_order_relaxed)) != 0; }

  /// Before any work goes on a batch's `stream`: puts it after any launch that forgot its `.on(batch)`.
  void catch_up(StreamState& stream);

  /// Before a note on `stream`: submits the batches that the legacy stream's rule puts before it.
  void precede_note(const StreamState& stream) {
    const StreamSet others = noting() & ~stream.bit();
    if (others != 0 && stream.is_ordered_with_legacy()) [[unlikely]]
      flush_ordered_with(stream);
  }

  /// Submits the batches of the streams in `users`: all of them, even if one throws.
  void flush(StreamSet users);

  /// Runs `capture` while no other thread waits through us, which would fail and spoil it.
  void while_nobody_waits(const std::function<void()>& capture);

  /// Submits and waits for the streams in `users`. The context must be current.
  void wait(StreamSet users);

  /// The same before freeing. It never names a borrowed stream, which may be gone by the end of a scope.
  void wait_to_free(StreamSet users);

  /// Waits for `users`, runs `transfer` on a stream of its choice, and waits for that.
  void transfer(StreamSet users, const Action& transfer);

  /// The same for a new buffer, on a stream that waits for nobody.
  void initialize(const Action& transfer);

  /// Waits for all work in the context, and leaves noted work as it is.
  void wait_for_submitted();

  /// Waits for the work of streams that have been destroyed.
  void wait_for_orphans();

  /// Submits every batch, and waits for all work in the context.
  void wait_for_all();

 private:
  using Streams = std::vector<std::shared_ptr<StreamState>>;

  struct Entry {
    const StreamState* identity;
    std::weak_ptr<StreamState> stream;
  };

  struct BitUse {
    int streams = 0;
    int noting = 0;
    int detached_batches = 0;
  };

  Streams streams_in(StreamSet set);
  Streams streams_to_wait_for(StreamSet users, bool name_borrowed);
  std::shared_lock<std::shared_mutex> hold_off_captures();
  bool has_orphans(StreamSet among);
  void synchronize(const Streams& streams);
  void flush_ordered_with(const StreamState& stream);
  void follow_batches(StreamState& stream, StreamSet related);

  void count(int BitUse::*counter, std::atomic<StreamSet>& set, StreamSet bit, int change);
  cuda::Stream transfer_stream();

  Context& context_;
  std::shared_ptr<StreamState> legacy_;
  std::atomic<StreamSet> unbounded_{0};
  std::atomic<StreamSet> noting_{0};
  std::atomic<StreamSet> detached_{0};
  std::atomic<StreamSet> behind_legacy_{0};

  std::shared_mutex capture_mutex_;
  std::mutex mutex_;
  std::vector<Entry> entries_;
  std::array<BitUse, 64> bit_uses_{};
  unsigned last_bit_ = 0;
  StreamSet orphans_ = 0;  ///< streams that are gone but may still have work
  std::uint64_t orphan_count_ = 0;
  OwnedStream transfer_stream_;
};

/// The queue that `queue` stands for on this thread.
inline QueueState& resolve(Queue queue) {
  if (QueueState* state = queue.state() != nullptr ? live_state(queue) : Redirection::target()) return *state;
  if (queue.state() != nullptr) fail_stale_queue();
  return Context::current().legacy_queue();
}

}  // namespace ptxbind::detail
