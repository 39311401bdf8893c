#include <memory>

#include <ptxbind/batch.hpp>

#include "batch/batch_state.hpp"

namespace ptxbind {

BatchScope::BatchScope(Batch& batch)
    : redirection_(std::make_unique<detail::Redirection>(batch.state().scope_queue())) {}

BatchScope::~BatchScope() {
  const detail::QueueState* own = detail::live_state(redirection_->queue());
  redirection_.reset();
  if (own != nullptr && !driver::is_off_limits()) own->recorder->flush(detail::OnFailure::keep);
}

}  // namespace ptxbind
