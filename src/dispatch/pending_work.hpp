// Which batch has notes for a stream, and who is submitting them.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "dispatch/failures.hpp"
#include "dispatch/recorder.hpp"
#include "dispatch/stream_set.hpp"

namespace ptxbind::detail {

class PendingWork {
 public:
  PendingWork(StreamActivity& activity, FailureLog& failures, StreamSet bit)
      : activity_(activity), failures_(failures), bit_(bit) {}

  /// Guards all of the stream's batches. It is recursive because a submit runs the user's functions.
  std::unique_lock<std::recursive_mutex> lock() {
    if (!mutex_.try_lock()) [[unlikely]]
      wait_for_lock();
    return {mutex_, std::adopt_lock};
  }

  /// Makes `recorder` the one batch with notes. Any other is submitted first, so work keeps the program's
  /// order. Needs lock().
  void begin(Recorder& recorder, Standing standing) {
    if (noting_ != &recorder) [[unlikely]]
      switch_to(recorder);
    if (!has_notes(standing)) [[unlikely]]
      add_standing(standing);
  }

  bool has_notes() const { return standings_.load(std::memory_order_acquire) != 0; }
  bool has_notes(Standing standing) const {
    return (standings_.load(std::memory_order_acquire) & bit_of(standing)) != 0;
  }

  /// Whether any of the notes comes from a scope.
  bool stands_for_default() const { return has_notes(Standing::default_stream); }

  /// Runs `work`, after which no batch has notes here, whatever it throws. Needs lock().
  void submit(const std::function<void()>& work);

  /// Whether a call() is running, so that what it notes here must run at once. Needs lock().
  bool is_submitting() const { return is_submitting_; }

  /// The batch with notes, or null. Needs lock().
  Recorder* noting() const { return noting_; }

  /// Submits, if a call that has not run yet may use the buffer.
  void submit_calls_that_may_use(const Allocation& buffer, OnFailure on_failure);

  /// Whether this thread is submitting notes, of any stream.
  static bool is_within_submit();

  /// Says that the program has submitted the notes so far, and their batch is holding them back.
  /// Needs lock().
  void hold();

  /// Says that there are notes behind those. Needs lock().
  void add_unsubmitted();

  /// Submits what is noted, if any of it is being held back: other code is about to be able to see it.
  /// Only for a stream whose handle has not been given out, so that it never waits for a call's function.
  void release_held();

  /// Submits what is noted.
  void flush(OnFailure on_failure = OnFailure::throw_to_owner);

 private:
  static unsigned bit_of(Standing standing) { return 1U << static_cast<unsigned>(standing); }

  void switch_to(Recorder& recorder);
  void add_standing(Standing standing);
  void end();
  static void mark_stalled(bool is_stalled);
  void wait_for_lock();
  bool lock_to_flush();

  StreamActivity& activity_;
  FailureLog& failures_;
  StreamSet bit_;
  std::recursive_mutex mutex_;
  Recorder* noting_ = nullptr;
  std::atomic<unsigned> standings_{0};
  bool is_holding_ = false;
  bool has_unsubmitted_ = false;
  bool is_submitting_ = false;
  PendingWork* outer_submit_ = nullptr;
  std::atomic<bool> is_stalled_{false};  ///< a call() of its submit waits for another stream's notes
};

}  // namespace ptxbind::detail
