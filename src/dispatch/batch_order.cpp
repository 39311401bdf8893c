#include "dispatch/batch_order.hpp"

#include "base/scope_exit.hpp"

namespace ptxbind::detail {
namespace {

/// A side of the default stream's rule:
/// that stream and the blocking streams of its context wait for each other.
struct Side {
  const StreamState& stream;
  bool counts_as_default;

  bool is_ordered_with(const Side& other) const {
    return &stream.context() == &other.stream.context() &&
           ((counts_as_default && (other.counts_as_default || other.stream.is_ordered_with_default())) ||
            (other.counts_as_default && stream.is_ordered_with_default()));
  }
};

Side notes_of(StreamState& stream) {
  return {stream, stream.is_default() || stream.pending().stands_for_default()};
}

/// Puts a non-blocking stream after the default stream, if its work may depend on either of these:
/// - a launch that forgot its `.on(batch)`;
/// - a scope's work, which other code may believe it has waited for while it was only noted.
void catch_up(StreamState& stream, StreamSet related) {
  if (stream.is_ordered_with_default()) return;
  StreamActivity& activity = stream.activity();
  StreamState& legacy = default_stream(stream.context());
  const std::uint64_t default_work = activity.default_work;
  const std::uint64_t scope_submits = activity.scope_submits;
  const bool was_forgotten = (activity.detached.get() & stream.bit()) != 0 && (related & legacy.bit()) != 0 &&
                             stream.followed_default_work != default_work;
  const bool was_in_scope = (related & scope_bit) != 0 && stream.followed_scope_submits != scope_submits;
  if (!was_forgotten && !was_in_scope) return;
  // A graph waits for nothing outside.
  if (CallCapture::is_active() || driver::is_capturing(stream.native())) return;
  const CapturesHeldOff no_captures = hold_off_captures(stream.context());
  if (const ContextScope scope(legacy.context()); legacy.is_held_by_capture()) return;
  stream.follow(legacy);
  stream.followed_default_work = default_work;
  stream.followed_scope_submits = scope_submits;
}

/// Puts `stream` after what has been queued on a batch's stream, unless that is gone or being captured.
void follow_if_running(StreamState& stream, StreamState& other) {
  const CapturesHeldOff no_captures = hold_off_captures(stream.context());
  if (const auto lease = other.lease_handle(); lease && !other.is_captured_by_program()) stream.follow(other);
}

void follow_batches(StreamState& stream, StreamSet related) {
  StreamActivity& activity = stream.activity();
  stream.pending().flush();
  // Its work does not run now, and a graph waits for nothing outside.
  if (stream.is_captured_by_program()) return;
  // Work on the default stream may have meant to be in a batch,
  // so it also follows what was submitted earlier.
  const StreamSet candidates = activity.noting.get() | (stream.is_default() ? activity.detached.get() : 0);
  const StreamSet shares_memory = related | activity.unbounded;
  const Side direct{stream, stream.is_default()};
  for (const auto& other : StreamRegistry::of(stream.context()).in(candidates)) {
    if (other.get() == &stream) continue;
    PendingWork& pending = other->pending();
    // A scope's notes end up on the default stream, and catch_up() follows that.
    const bool is_only_scope = pending.stands_for_default() && !pending.has_notes(Standing::own_stream);
    const bool must_follow = (shares_memory & other->bit()) != 0 && !is_only_scope;
    const bool uses_scope_memory = (related & scope_bit) != 0 && pending.stands_for_default();
    if (must_follow || uses_scope_memory || direct.is_ordered_with(notes_of(*other))) pending.flush();
    if (must_follow && !direct.is_ordered_with({*other, other->is_default()}))
      follow_if_running(stream, *other);
  }
  catch_up(stream, related);
}

/// Keeps direct work on the slow path from now on, where catch_up() sees it.
void count_scope_submit(StreamActivity& activity) {
  ++activity.default_work;
  if (activity.scope_submits++ == 0) activity.always_heeded.add(scope_bit);
}

}  // namespace

DirectWork::DirectWork(StreamState& stream, StreamSet related) : stream_(stream) {
  if (!has_batches(stream) || CallCapture::is_active()) return;
  follow_batches(stream, related);
  if (stream.is_default()) no_captures_ = hold_off_captures(stream.context());
}

DirectWork::~DirectWork() {
  if (stream_.is_default()) ++stream_.activity().default_work;
}

BatchPresence::BatchPresence(StreamState& stream) : stream_(stream) {
  if (stream.is_ordered_with_default()) return;
  draw_attention();
  stream.activity().detached.add(stream.bit());
  stream.followed_default_work = 0;  // Launches were not counted while there was no batch.
}

BatchPresence::~BatchPresence() {
  if (!stream_.is_ordered_with_default()) {
    if (!stream_.is_borrowed()) stream_.context().clean_up([this] { catch_up(stream_, all_streams); });
    stream_.activity().detached.remove(stream_.bit());
  }
  if (is_counted_) stream_.activity().always_heeded.remove(stream_.bit());
}

void BatchPresence::draw_attention() {
  if (!std::exchange(is_counted_, true)) stream_.activity().always_heeded.add(stream_.bit());
}

void submit_ordered_before_note(const StreamState& stream, Standing standing, StreamSet related) {
  if (CallCapture::is_active() || stream.is_captured_by_program()) return;
  const StreamActivity& activity = stream.activity();
  const Side note{stream, stream.is_default() || standing == Standing::default_stream};
  const bool uses_scope_memory = (related & scope_bit) != 0 || (activity.unbounded & stream.bit()) != 0;
  // A scope's work may have forgotten its `.on(batch)`, as any on the default stream.
  const StreamSet may_be_meant = standing == Standing::default_stream ? related | activity.unbounded : 0;
  StreamSet candidates = note.counts_as_default ? all_streams : 0;
  if (stream.is_ordered_with_default()) candidates |= default_stream(stream.context()).bit();
  if (stream.is_ordered_with_default() || uses_scope_memory) candidates |= activity.noting_for_default.get();
  for (const auto& other : StreamRegistry::of(stream.context()).in(candidates & activity.noting.get())) {
    const bool comes_first = note.is_ordered_with(notes_of(*other)) || (may_be_meant & other->bit()) != 0 ||
                             (uses_scope_memory && other->pending().stands_for_default());
    if (other.get() != &stream && comes_first) other->pending().flush();
  }
}

void submit_in_order(StreamState& stream, StreamSet related, const std::function<void()>& launch) {
  StreamActivity& activity = stream.activity();
  if (!stream.pending().stands_for_default() || stream.is_captured_by_program()) {
    const bool may_reach_more = ((activity.unbounded | activity.with_calls) & stream.bit()) != 0;
    catch_up(stream, may_reach_more ? related | all_streams : related);
    return launch();
  }
  StreamState& legacy = default_stream(stream.context());
  const auto follow = [](StreamState& later, StreamState& earlier) {
    if (&later == &earlier) return;
    const CapturesHeldOff no_captures = hold_off_captures(later.context());
    later.follow(earlier);
  };
  follow(stream, legacy);
  if (const StreamSet meant = activity.detached.get() & (related | activity.unbounded) & ~stream.bit()) {
    for (const auto& other : StreamRegistry::of(stream.context()).in(meant))
      follow_if_running(stream, *other);
  }
  const ScopeExit hand_back([&] {
    stream.context().clean_up([&] { follow(legacy, stream); });
    count_scope_submit(activity);
    stream.followed_scope_submits = activity.scope_submits.load();
  });
  launch();
}

void submit_notes(const Context& context, StreamSet users, OnFailure on_failure) {
  StreamRegistry& registry = StreamRegistry::of(context);
  std::exception_ptr failure;
  for (const auto& stream : registry.in(users & registry.activity().noting.get())) {
    try {
      stream->pending().flush(failure ? OnFailure::keep : on_failure);
    } catch (...) {
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void submit_own_scope(OnFailure on_failure) {
  const QueueState* scope = Redirection::target();
  if (scope != nullptr && scope->stream->pending().stands_for_default())
    scope->stream->pending().flush(on_failure);
}

QueueState& bypass(QueueState& scope, std::string_view work, Buffers buffers) {
  if (scope.stream->is_captured_by_program()) return scope;  // The program wants all of it in its graph.
  scope.recorder->step_aside(work, buffers);
  return default_stream(scope.stream->context()).queue_state();
}

}  // namespace ptxbind::detail
