#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <shared_mutex>

#include "dispatch/context.hpp"
#include "dispatch/pending_work.hpp"
#include "dispatch/queue_state.hpp"

namespace ptxbind::detail {

class StreamState {
 public:
  enum class Kind : std::uint8_t { legacy_default, blocking, non_blocking };
  enum class Ownership : bool { own, borrowed };

  StreamState(Context& context, cuda::Stream native, Kind kind, Ownership ownership, StreamSet bit,
              StreamActivity& activity);
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;
  ~StreamState();

  Context& context() const { return context_; }
  cuda::Stream native() const { return native_; }
  StreamSet bit() const { return bit_; }
  std::uint64_t serial() const { return serial_; }  ///< never used again for another stream
  StreamActivity& activity() const { return activity_; }
  QueueState& queue_state() const { return *queue_; }
  PendingWork& pending() { return pending_; }

  bool is_default() const { return kind_ == Kind::legacy_default; }
  bool is_ordered_with_default() const { return kind_ != Kind::non_blocking; }
  bool is_borrowed() const { return is_borrowed_; }

  /// `cudaStreamPerThread` names another stream on each thread.
  bool is_per_thread() const { return native_ == reinterpret_cast<cuda::Stream>(2); }

  /// Whether its handle means this stream on any thread, while the home context is current.
  bool has_own_handle() const { return !is_per_thread() && (!is_default() || &context_.home() == &context_); }

  /// A borrowed stream's owner may destroy it as soon as the program's last Stream for it is gone. So whoever
  /// finds a stream in the registry holds one of these while using its handle.
  /// It is false once that is too late.
  using HandleLease = std::shared_lock<std::shared_mutex>;
  HandleLease lease_handle();
  void end_leases();

  /// Notes that other code has the handle, and so may capture the stream.
  void share() {
    if (!is_shared() && !is_shared_.exchange(true)) pending_.release_held();
  }

  bool is_shared() const { return is_shared_.load(std::memory_order_relaxed); }

  /// Whether the program is capturing it into a graph.
  bool is_captured_by_program() const {
    return is_shared() && !is_default() && driver::is_capturing(native_);
  }

  /// Whether a wait, a query or an event would now spoil somebody's capture.
  bool is_held_by_capture() const;

  /// False where that cannot be asked.
  bool is_idle() const;

  /// Runs `call`, which queues work here, with the context current. False if it failed, or a capture forbids
  /// it.
  bool attempt(const std::function<void()>& call) const;

  /// Makes later work here wait for the work now on `earlier`.
  void follow(StreamState& earlier);

  /// Sets what runs once the stream is out of use.
  void on_destruction(std::function<void()> action);

  // The counts of StreamActivity up to which it has followed the default stream.
  std::atomic<std::uint64_t> followed_default_work{0};
  std::atomic<std::uint64_t> followed_scope_submits{0};

 private:
  static inline std::atomic<std::uint64_t> last_serial_{0};

  std::uint64_t serial_ = ++last_serial_;
  Context& context_;
  cuda::Stream native_;
  StreamSet bit_;
  StreamActivity& activity_;
  Kind kind_;
  bool is_borrowed_;
  std::atomic<bool> is_shared_;
  OwnedStream owned_;
  QueueSlot queue_{*this, nullptr};
  PendingWork pending_;
  std::shared_mutex lease_mutex_;  ///< guards `may_lease_`
  bool may_lease_ = true;
  std::mutex mutex_;  ///< guards the members below
  OwnedEvent marker_;
  std::function<void()> on_destruction_;
};

/// What work in `queue` adds to the users of its buffers.
inline StreamSet user_bits(const QueueState& queue) {
  return queue.stream->bit() | (queue.standing == Standing::default_stream ? scope_bit : 0);
}

}  // namespace ptxbind::detail
