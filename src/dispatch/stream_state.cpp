#include "dispatch/stream_state.hpp"

#include "dispatch/capture_lock.hpp"

namespace ptxbind::detail {

using driver::api;

StreamState::StreamState(Context& context, cuda::Stream native, Kind kind, Ownership ownership, StreamSet bit,
                         StreamActivity& activity)
    : context_(context),
      native_(native),
      bit_(bit),
      activity_(activity),
      kind_(kind),
      is_borrowed_(ownership == Ownership::borrowed),
      is_shared_(is_borrowed_),
      pending_(activity, context.failures(), bit) {
  if (!is_borrowed_) owned_ = {context, native};
}

StreamState::~StreamState() {
  if (driver::is_off_limits()) return;
  context_.failures().forget(*this);
  if (on_destruction_) on_destruction_();
}

StreamState::HandleLease StreamState::lease_handle() {
  HandleLease lease(lease_mutex_);
  return may_lease_ ? std::move(lease) : HandleLease();
}

void StreamState::end_leases() {
  if (!is_borrowed_ || driver::is_off_limits()) return;
  const std::lock_guard lock(lease_mutex_);
  may_lease_ = false;
}

bool StreamState::is_held_by_capture() const {
  int capture = cuda::capture_status_none;
  const cuda::Status status = api().cuStreamIsCapturing.attempt(native_, &capture);
  // A blocking stream's capture holds the default.
  if (status == cuda::Status::capture_implicit) return true;
  if (status != cuda::Status::success) driver::fail_with(status, "cuStreamIsCapturing");
  return capture != cuda::capture_status_none;
}

bool StreamState::is_idle() const {
  return !is_held_by_capture() && api().cuStreamQuery.attempt(native_) == cuda::Status::success;
}

bool StreamState::attempt(const std::function<void()>& call) const {
  try {
    const ContextScope scope(context_);
    const driver::RelaxedCapture relaxed;
    const CapturesHeldOff no_captures = hold_off_captures(context_);
    if (is_held_by_capture()) return false;
    call();
    return true;
  } catch (const Error&) {
    return false;
  }
}

void StreamState::follow(StreamState& earlier) {
  const std::lock_guard lock(earlier.mutex_);
  {
    const ContextScope scope(earlier.context_);
    if (!earlier.marker_) earlier.marker_ = create_event(earlier.context_);
    api().cuEventRecord(earlier.marker_.get(), earlier.native_);
  }
  const ContextScope scope(context_);
  api().cuStreamWaitEvent(native_, earlier.marker_.get(), 0);
}

void StreamState::on_destruction(std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  on_destruction_ = std::move(action);
}

}  // namespace ptxbind::detail
