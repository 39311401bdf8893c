// Keeps noted work in the order that plain launches would have had, among batches, streams and scopes.
#pragma once

#include <functional>

#include "dispatch/capture_lock.hpp"
#include "dispatch/stream_registry.hpp"

namespace ptxbind::detail {

/// Whether work that goes straight to `stream` needs a DirectWork around it.
inline bool has_batches(const StreamState& stream) {
  return (stream.activity().noting.get() | stream.activity().always_heeded.get()) != 0;
}

/// The users of the memory that this launch may reach; `all_streams` if other code may reach some of it too.
StreamSet related_streams(LoadedKernel& kernel, std::span<const Argument> arguments);

/// Lives while work goes straight to a stream.
/// It submits the notes that must come first, and puts the stream after them.
class DirectWork {
 public:
  /// `related` has the users of the memory that the work may reach.
  DirectWork(StreamState& stream, StreamSet related);
  DirectWork(const DirectWork&) = delete;
  DirectWork& operator=(const DirectWork&) = delete;
  ~DirectWork();

 private:
  StreamState& stream_;
  CapturesHeldOff no_captures_;
};

/// Lives as long as a batch, so that a launch that forgot its `.on(batch)` still keeps its place.
class BatchPresence {
 public:
  explicit BatchPresence(StreamState& stream);
  BatchPresence(const BatchPresence&) = delete;
  BatchPresence& operator=(const BatchPresence&) = delete;
  ~BatchPresence();

  /// Sends all direct work through DirectWork from now on. A batch needs that before it captures a call,
  /// which CUDA does not allow beside work on the default stream.
  void draw_attention();

 private:
  StreamState& stream_;
  bool is_counted_ = false;
};

void submit_ordered_before_note(const StreamState& stream, Standing standing, StreamSet related);

/// Before a note on `stream`: submits the batches that the default stream's rule puts before it. `related()`
/// gives the users of the note's buffers.
template <class Related>
void precede_note(StreamState& stream, Standing standing, const Related& related) {
  if (stream.activity().noting.size() > (stream.pending().has_notes() ? 1 : 0)) [[unlikely]]
    submit_ordered_before_note(stream, standing, related());
}

/// Runs `launch`, which puts a batch's notes on `stream`, in their place among other streams' work.
/// `related` has the users of their memory.
void submit_in_order(StreamState& stream, StreamSet related, const std::function<void()>& launch);

/// Submits the batches of the streams in `users`: all of them, even if one throws.
void submit_notes(const Context& context, StreamSet users, OnFailure on_failure);

/// Submits what this thread's scope has noted, which the program takes to be on the default stream already.
void submit_own_scope(OnFailure on_failure);

/// Where a scope's work goes if other code could see it: past the batch, to the default stream.
QueueState& bypass(QueueState& scope, std::string_view work, Buffers buffers);

}  // namespace ptxbind::detail
