// Loading a module waits for every running kernel, and holds up all launches meanwhile. If a kernel waits for
// a later launch, that is a deadlock. So the loads that plain launches would not make come through here.
#pragma once

#include <chrono>
#include <mutex>
#include <vector>

#include "dispatch/stream_registry.hpp"

namespace ptxbind::detail {

/// Both calls are true if all that was queued on the streams that we know has finished. The caller may then
/// load, before it launches anything.
class LoadGate {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr ContextPart slot = ContextPart::load_gate;
  static LoadGate& of(const Context& context) { return context.home().part<LoadGate>(); }
  explicit LoadGate(Context& home) : context_(home) {}

  /// For a caller that will ask again. It waits only about as long as queued work has lately taken, and not
  /// at all while a kernel that was running at the last attempt still is.
  /// `own` is where the caller is about to launch.
  bool try_pass(const StreamState& own) { return try_pass(&own); }
  bool try_pass(const StreamState* own = nullptr);

  bool pass_within(Clock::duration patience, const StreamState& own);

 private:
  bool hold(Clock::duration patience, const StreamState* own);
  void mark_streams(const StreamState* own);
  bool markers_have_passed();

  Context& context_;
  std::mutex mutex_;  ///< guards the members below
  std::vector<OwnedEvent> markers_;
  Clock::time_point marked_at_;
  Clock::time_point next_attempt_;
  int failed_holds_ = 0;
};

}  // namespace ptxbind::detail
