#include "dispatch/stream_state.hpp"

#include <thread>

#include "base/scope_exit.hpp"
#include "dispatch/context_memory.hpp"
#include "dispatch/ordering.hpp"

namespace ptxbind::detail {

using driver::api;

namespace {
thread_local StreamState* innermost_submit = nullptr;
}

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

void StreamState::submit_notes(const std::function<void()>& submit) {
  is_submitting_ = true;
  outer_submit_ = std::exchange(innermost_submit, this);
  const ScopeExit end([this] {
    innermost_submit = outer_submit_;
    is_submitting_ = false;
    noting_ = nullptr;
    context_.ordering().set_noting(*this, false);
  });
  submit();
}

/// Two threads whose calls each wait for the other's batch would wait for ever. Those submits have no order
/// between them, so one goes ahead.
bool StreamState::lock_notes() {
  if (innermost_submit == nullptr) {
    notes_mutex_.lock();
    return true;
  }
  if (notes_mutex_.try_lock()) return true;
  const auto mark = [](bool stalled) {
    for (StreamState* held = innermost_submit; held != nullptr; held = held->outer_submit_)
      held->is_stalled_ = stalled;
  };
  mark(true);
  bool is_locked = false;
  while (!(is_locked = notes_mutex_.try_lock()) && !is_stalled_) std::this_thread::yield();
  mark(false);
  return is_locked;
}

void StreamState::flush() {
  if ((context_.ordering().noting() & bit_) == 0 || !lock_notes()) return;
  const std::lock_guard lock(notes_mutex_, std::adopt_lock);
  if (noting_ != nullptr) noting_->flush();
}

void StreamState::follow(StreamState& earlier) {
  const std::lock_guard lock(earlier.marker_mutex_);
  if (!earlier.marker_) earlier.marker_ = create_event(context_);
  api().cuEventRecord(earlier.marker_.get(), earlier.native_);
  api().cuStreamWaitEvent(native_, earlier.marker_.get(), 0);
}

}  // namespace ptxbind::detail
