#include <memory>

#include <ptxbind/batch.hpp>

#include "batch/batch_state.hpp"
#include "dispatch/stream_forecast.hpp"

namespace ptxbind {

BatchScope::BatchScope(Batch& batch)
    : redirection_(std::make_unique<detail::Redirection>(batch.state().scope_queue())) {}

BatchScope::~BatchScope() {
  const detail::QueueState* own = detail::live_state(redirection_->queue());
  redirection_.reset();
  if (own == nullptr || driver::is_off_limits()) return;
  detail::StreamForecast::end_step(own->stream->bit());
  own->recorder->flush(detail::OnFailure::keep);
}

}  // namespace ptxbind
