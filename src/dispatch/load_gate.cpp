#include "dispatch/load_gate.hpp"

#include <algorithm>
#include <thread>

#include "dispatch/capture_lock.hpp"

namespace ptxbind::detail {
namespace {

using namespace std::chrono_literals;
using driver::api;

constexpr auto least_patience = 1ms;
constexpr auto most_patience = 2s;

// A program that has a waiting kernel in flight at every submit would make each wait longer than the last.
// After a few, it is only tried briefly and seldom.
constexpr int most_patient_holds = 5;
constexpr auto pause_between_brief_holds = 100ms;

}  // namespace

void LoadGate::mark_streams(const StreamState* own) {
  markers_.clear();
  marked_at_ = Clock::now();
  for (const auto& stream : StreamRegistry::of(context_).in(all_streams)) {
    // An event on a default stream would make the blocking streams wait for each other.
    if (stream.get() != own && (stream->is_default() || stream->is_per_thread())) continue;
    const StreamState::HandleLease lease = stream->lease_handle();
    if (!lease || !stream->context().is_alive()) continue;
    const ContextScope scope(stream->context());
    if (stream->is_held_by_capture()) continue;
    OwnedEvent marker = create_event(context_);
    api().cuEventRecord(marker.get(), stream->native());
    // If a capture has just begun, the event belongs to it, and a query would spoil it.
    if (!stream->is_held_by_capture()) markers_.push_back(std::move(marker));
  }
}

bool LoadGate::markers_have_passed() {
  while (!markers_.empty() && api().cuEventQuery.attempt(markers_.back().get()) != cuda::Status::not_ready)
    markers_.pop_back();
  return markers_.empty();
}

bool LoadGate::hold(Clock::duration patience, const StreamState* own) {
  const ContextScope scope(context_);
  const CapturesHeldOff no_captures = hold_off_captures(context_);
  mark_streams(own);
  // The default stream is busy as long as any blocking stream is, those of other libraries included.
  while (!markers_have_passed() || !default_stream(context_).is_idle()) {
    if (Clock::now() - marked_at_ > patience) return false;
    std::this_thread::sleep_for(20us);
  }
  failed_holds_ = 0;
  return true;
}

bool LoadGate::try_pass(const StreamState* own) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || CallCapture::is_active() || (own != nullptr && own->is_captured_by_program())) return false;
  const driver::RelaxedCapture relaxed;
  const bool was_behind = !markers_.empty();
  if (!markers_have_passed() || Clock::now() < next_attempt_) return false;
  const bool is_patient = was_behind && failed_holds_ < most_patient_holds;
  const Clock::duration backlog = is_patient ? Clock::now() - marked_at_ : 0s;
  if (hold(std::clamp<Clock::duration>(2 * backlog, least_patience, most_patience), own)) return true;
  if (++failed_holds_ >= most_patient_holds) next_attempt_ = Clock::now() + pause_between_brief_holds;
  return false;
}

bool LoadGate::pass_within(Clock::duration patience, const StreamState& own) {
  const std::lock_guard lock(mutex_);
  const driver::RelaxedCapture relaxed;
  return hold(patience, &own);
}

}  // namespace ptxbind::detail
