#include <memory>

#include <ptxbind/batch.hpp>

#include "batch/batch_state.hpp"
#include "dispatch/ordering.hpp"

namespace ptxbind {
namespace {

using namespace detail;

thread_local constinit Queue last_scope_stream;

/// Without the scopes all of their work would be in order on the legacy stream, so each stream that takes
/// over the default work follows the one before.
void take_over(StreamState& stream) {
  const Queue previous = std::exchange(last_scope_stream, stream.queue_state().queue());
  QueueState* earlier = live_state(previous);
  if (previous.state() == nullptr || earlier == &stream.queue_state()) return;
  const ContextScope scope(stream.context());
  if (earlier == nullptr) return stream.context().ordering().wait_for_orphans();
  if (&earlier->stream->context() != &stream.context()) return;
  earlier->stream->flush();
  stream.flush();
  stream.follow(*earlier->stream);
}

}  // namespace

BatchScope::BatchScope(Batch& batch) {
  take_over(*batch.stream().state());
  redirection_ = std::make_unique<Redirection>(batch);
}

BatchScope::~BatchScope() {
  const QueueState* own = live_state(redirection_->queue());
  redirection_.reset();
  if (own != nullptr) flush_quietly(*own->recorder, own->stream->context());
  if (const QueueState* outer = Redirection::target())
    outer->stream->context().clean_up([&] { take_over(*outer->stream); });
}

}  // namespace ptxbind
