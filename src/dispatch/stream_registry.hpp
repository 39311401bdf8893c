// The streams that the library knows in a context.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "dispatch/stream_state.hpp"

namespace ptxbind::detail {

using Streams = std::vector<std::shared_ptr<StreamState>>;

/// A home context has one, which also holds the streams of its green contexts.
class StreamRegistry {
 public:
  static constexpr ContextPart slot = ContextPart::streams;
  static StreamRegistry& of(const Context& context) { return context.home().part<StreamRegistry>(); }
  explicit StreamRegistry(Context& /*home*/) {}

  StreamActivity& activity() { return activity_; }

  /// Takes over a new stream, or finds the record of a borrowed one.
  std::shared_ptr<StreamState> add(Context& context, cuda::Stream native, StreamState::Kind kind,
                                   StreamState::Ownership ownership);

  Streams in(StreamSet set);
  std::size_t size();

  /// Whether just one stream, alive or an orphan, has this bit.
  bool has_sole_stream(StreamSet bit);

  // An orphan is a stream that is gone but may still have work.
  bool has_orphans(StreamSet among);

  /// Runs `wait`, which waits for all work in the context and so for every orphan that there is by now.
  void outlast_orphans(const std::function<void()>& wait);

 private:
  struct Entry {
    const StreamState* address;
    std::weak_ptr<StreamState> stream;
    std::weak_ptr<StreamState> held_by_program;  ///< counts only the references that add() has given out
  };

  StreamSet take_bit(const Context& context, StreamState::Kind kind);
  void remove(const StreamState& stream);

  StreamActivity activity_;
  std::mutex mutex_;  ///< guards the members below
  std::vector<Entry> entries_;
  std::array<int, 64> streams_with_bit_{};
  unsigned last_bit_ = 0;
  StreamSet orphans_ = 0;
  std::uint64_t orphan_count_ = 0;
};

/// A context's legacy default stream.
struct DefaultStream {
  static constexpr ContextPart slot = ContextPart::default_stream;
  explicit DefaultStream(Context& context);

  std::shared_ptr<StreamState> state;
  QueueState& queue;
};

inline StreamState& default_stream(Context& context) { return *context.part<DefaultStream>().state; }

/// The default stream, if CUDA orders it with `stream`; otherwise none.
inline StreamSet default_if_ordered_with(const StreamState& stream) {
  return stream.is_ordered_with_default() ? default_stream(stream.context()).bit() : 0;
}

/// Whether `users` can stand for no stream but this one, and the default stream if that is ordered with it.
inline bool is_sole_user(const StreamState& stream, StreamSet users) {
  return (users & all_streams & ~default_if_ordered_with(stream) & ~stream.bit()) == 0 &&
         StreamRegistry::of(stream.context()).has_sole_stream(stream.bit());
}

/// Where this thread's work goes if it names no queue and is for `context`.
inline QueueState& default_queue(Context& context) {
  QueueState* scope = Redirection::target();
  return scope != nullptr && &scope->stream->context() == &context ? *scope
                                                                   : context.part<DefaultStream>().queue;
}

/// The queue that `queue` stands for on this thread.
inline QueueState& resolve(Queue queue) {
  if (Internals::state(queue) == nullptr) return default_queue(Context::current());
  QueueState* state = live_state(queue);
  if (state == nullptr) fail_stale_queue();
  return *state;
}

}  // namespace ptxbind::detail
