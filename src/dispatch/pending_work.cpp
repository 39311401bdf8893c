#include "dispatch/pending_work.hpp"

#include <thread>
#include <utility>

#include "base/scope_exit.hpp"
#include "driver/lifetime.hpp"

namespace ptxbind::detail {
namespace {
thread_local PendingWork* innermost_submit = nullptr;
}

bool PendingWork::is_within_submit() { return innermost_submit != nullptr; }

void PendingWork::switch_to(Recorder& recorder) {
  if (noting_ != nullptr) noting_->flush(OnFailure::throw_to_owner);
  noting_ = &recorder;
  activity_.noting.add(bit_);
  add_unsubmitted();
}

void PendingWork::add_unsubmitted() {
  if (!std::exchange(has_unsubmitted_, true)) failures_.count_unsubmitted(1);
}

void PendingWork::hold() {
  is_holding_ = true;
  if (std::exchange(has_unsubmitted_, false)) failures_.count_unsubmitted(-1);
}

void PendingWork::add_standing(Standing standing) {
  standings_.store(standings_ | bit_of(standing), std::memory_order_release);
  if (standing == Standing::default_stream) activity_.noting_for_default.add(bit_);
}

void PendingWork::end() {
  noting_ = nullptr;
  if (stands_for_default()) activity_.noting_for_default.remove(bit_);
  activity_.noting.remove(bit_);
  standings_.store(0, std::memory_order_release);
  is_holding_ = false;
  if (std::exchange(has_unsubmitted_, false)) failures_.count_unsubmitted(-1);
}

void PendingWork::submit(const std::function<void()>& work) {
  is_submitting_ = true;
  outer_submit_ = std::exchange(innermost_submit, this);
  const ScopeExit finish([this] {
    innermost_submit = outer_submit_;
    is_submitting_ = false;
    end();
  });
  work();
}

void PendingWork::mark_stalled(bool is_stalled) {
  for (PendingWork* held = innermost_submit; held != nullptr; held = held->outer_submit_)
    held->is_stalled_ = is_stalled;
}

void PendingWork::wait_for_lock() {
  mark_stalled(true);
  mutex_.lock();
  mark_stalled(false);
}

/// Two threads whose calls each wait for the other's batch would wait for ever. Those submits have no order
/// between them, so one goes ahead.
bool PendingWork::lock_to_flush() {
  if (innermost_submit == nullptr) {
    mutex_.lock();
    return true;
  }
  if (mutex_.try_lock()) return true;
  mark_stalled(true);
  bool is_locked = false;
  while (!(is_locked = mutex_.try_lock()) && !is_stalled_) std::this_thread::yield();
  mark_stalled(false);
  return is_locked;
}

void PendingWork::submit_calls_that_may_use(const Allocation& buffer, OnFailure on_failure) {
  if (!has_notes() || !lock_to_flush()) return;
  const std::lock_guard lock(mutex_, std::adopt_lock);
  if (noting_ != nullptr && noting_->may_call_with(buffer)) noting_->flush(on_failure);
}

void PendingWork::release_held() {
  if (!has_notes() || driver::is_off_limits() || !lock_to_flush()) return;
  const std::lock_guard lock(mutex_, std::adopt_lock);
  if (is_holding_) noting_->flush(OnFailure::keep);
}

void PendingWork::flush(OnFailure on_failure) {
  if ((activity_.noting.get() & bit_) == 0 || !lock_to_flush()) return;
  const std::lock_guard lock(mutex_, std::adopt_lock);
  if (noting_ != nullptr) noting_->flush(on_failure);
}

}  // namespace ptxbind::detail
