#pragma once

#include <atomic>
#include <cstdint>

#include <ptxbind/queue.hpp>

namespace ptxbind::detail {

class Recorder;
class StreamState;

/// Whose order noted work must keep. A scope's work stands for work on the default stream.
enum class Standing : bool { own_stream, default_stream };

/// What a Queue refers to. These are used again and never freed,
/// so a stale Queue can be told by its generation.
class QueueState {
 public:
  StreamState* stream = nullptr;
  Recorder* recorder = nullptr;  ///< null if work runs at once
  Standing standing = Standing::own_stream;
  std::atomic<std::uint64_t> generation{0};

  Queue queue() { return Internals::make<Queue>(this, generation.load(std::memory_order_relaxed)); }
};

/// Null for an empty queue, and for one whose stream or batch is gone.
inline QueueState* live_state(Queue queue) {
  QueueState* state = Internals::state(queue);
  return state != nullptr && state->generation.load(std::memory_order_relaxed) == Internals::generation(queue)
             ? state
             : nullptr;
}

[[noreturn]] void fail_stale_queue();

/// A QueueState for as long as its stream or batch lives.
class QueueSlot {
 public:
  QueueSlot(StreamState& stream, Recorder* recorder, Standing standing = Standing::own_stream);
  QueueSlot(const QueueSlot&) = delete;
  QueueSlot& operator=(const QueueSlot&) = delete;
  ~QueueSlot();

  QueueState& operator*() const { return *state_; }

 private:
  QueueState* state_;
};

/// Sends this thread's default work to a queue while it lives. They may end in any order.
class Redirection {
 public:
  explicit Redirection(Queue queue) : queue_(queue), outer_(innermost_) { innermost_ = this; }
  Redirection(const Redirection&) = delete;
  Redirection& operator=(const Redirection&) = delete;
  ~Redirection();

  Queue queue() const { return queue_; }

  /// Where default work goes; null for the legacy stream.
  static QueueState* target() { return innermost_ != nullptr ? live_state(innermost_->queue_) : nullptr; }

 private:
  [[gnu::tls_model("initial-exec")]] static inline thread_local constinit Redirection* innermost_ = nullptr;

  Queue queue_;
  Redirection* outer_;
};

}  // namespace ptxbind::detail
