#include "dispatch/queue_state.hpp"

#include <deque>
#include <mutex>
#include <vector>

#include "base/fail.hpp"
#include "base/immortal.hpp"
#include "driver/lifetime.hpp"

namespace ptxbind::detail {
namespace {

struct QueueStates {
  std::mutex mutex;
  std::deque<QueueState> all;
  std::vector<QueueState*> unused;
};

}  // namespace

void fail_stale_queue() { fail("the stream or batch that this work was sent to has been destroyed"); }

QueueSlot::QueueSlot(StreamState& stream, Recorder* recorder, Standing standing) {
  auto& states = immortal<QueueStates>();
  const std::lock_guard lock(states.mutex);
  if (states.unused.empty()) states.unused.push_back(&states.all.emplace_back());
  state_ = states.unused.back();
  states.unused.pop_back();
  state_->stream = &stream;
  state_->recorder = recorder;
  state_->standing = standing;
}

QueueSlot::~QueueSlot() {
  ++state_->generation;
  if (driver::is_forked_child()) return;
  auto& states = immortal<QueueStates>();
  const std::lock_guard lock(states.mutex);
  states.unused.push_back(state_);
}

Redirection::~Redirection() {
  Redirection** link = &innermost_;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link == this) *link = outer_;
}

}  // namespace ptxbind::detail
