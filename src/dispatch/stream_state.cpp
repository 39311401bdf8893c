#include "dispatch/stream_state.hpp"

#include "dispatch/context_memory.hpp"
#include "dispatch/ordering.hpp"

namespace ptxbind::detail {

using driver::api;

thread_local constinit QueueState* default_queue = nullptr;

StreamState::StreamState(Context& context, cuda::Stream native, Origin origin, StreamSet bit)
    : context_(context), native_(native), origin_(origin), bit_(bit) {
  if (origin == Origin::blocking || origin == Origin::non_blocking) owned_ = {context, native};
}

StreamState::~StreamState() {
  if (driver::is_off_limits()) return;
  // A borrowed stream is not asked: its owner may have destroyed it a line ago.
  bool idle = false;
  if (owned_)
    context_.clean_up([&] {
      idle = !driver::is_capturing(native_) && api().cuStreamQuery.attempt(native_) == cuda::Status::success;
    });
  context_.ordering().remove(*this, idle);
  if (owned_) context_.memory().drop_scratch(*this);
}

void StreamState::switch_notes(Recorder& recorder) {
  if (noting_ != nullptr) noting_->flush();
  noting_ = &recorder;
  context_.ordering().set_noting(*this, true);
}

void StreamState::end_notes() {
  noting_ = nullptr;
  context_.ordering().set_noting(*this, false);
}

void StreamState::flush() {
  if ((context_.ordering().noting() & bit_) == 0) return;
  const std::lock_guard lock(notes_mutex_);
  if (noting_ != nullptr) noting_->flush();
}

void StreamState::follow(StreamState& earlier) {
  const std::lock_guard lock(earlier.marker_mutex_);
  if (!earlier.marker_) earlier.marker_ = create_event(context_);
  api().cuEventRecord(earlier.marker_.get(), earlier.native_);
  api().cuStreamWaitEvent(native_, earlier.marker_.get(), 0);
}

}  // namespace ptxbind::detail
