// Keeps a batch's capture of a call apart from the waits and default-stream work of other threads, which
// would fail and spoil it.
#pragma once

#include <shared_mutex>

#include "dispatch/context.hpp"

namespace ptxbind::detail {

/// This thread's capture of a call. It never waits for the lock: a thread that holds it may be waiting for a
/// kernel that only our next launch releases.
class CallCapture {
 public:
  explicit CallCapture(const Context& context);
  CallCapture(const CallCapture&) = delete;
  CallCapture& operator=(const CallCapture&) = delete;
  ~CallCapture();

  /// False if the call cannot be captured now.
  bool may_begin() const { return lock_.owns_lock(); }

  /// Whether the call has waited, freed memory or recorded an event, so that its graph must not run.
  bool is_spoiled() const { return is_spoiled_; }

  static bool is_active() { return active_ != nullptr; }

  /// Spoils this thread's capture, and tells whether there is one.
  static bool spoil();

 private:
  static inline thread_local constinit CallCapture* active_ = nullptr;

  std::unique_lock<std::shared_mutex> lock_;
  bool is_spoiled_ = false;
};

using CapturesHeldOff = std::shared_lock<std::shared_mutex>;

/// No call is captured in the context while the result lives. Throws inside a capture.
CapturesHeldOff hold_off_captures(const Context& context);

/// Throws if this thread is capturing a call.
void refuse_wait_in_capture();

}  // namespace ptxbind::detail
