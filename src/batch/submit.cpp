// BatchState: submitting the notes, or holding them back.
#include "base/fail.hpp"
#include "base/scope_exit.hpp"
#include "base/settings.hpp"
#include "batch/batch_state.hpp"
#include "dispatch/profile.hpp"
#include "dispatch/stream_forecast.hpp"

namespace ptxbind::detail {

const char* BatchState::reason_against_plans(bool is_captured) {
  static const bool turned_off = is_turned_off("PTXBIND_OPTIMIZE");
  if (turned_off) return "PTXBIND_OPTIMIZE is 0";
  if (is_tracing()) return "each kernel is being timed";
  return is_captured ? "the stream is being captured" : nullptr;
}

void BatchState::flush(OnFailure on_failure) {
  const auto lock = state_.pending().lock();
  grouping_.interrupt();
  submit_notes(on_failure, {}, Part::last);
}

void BatchState::step_aside(std::string_view work, Buffers buffers) {
  driver::api();
  const auto lock = state_.pending().lock();
  ++environment_.counts.bypasses;
  auto& bypassed = environment_.bypassed;
  if (const auto known = bypassed.find(work); known != bypassed.end()) {
    ++known->second;
  } else {
    bypassed.emplace(work, 1);
  }
  submit_notes(OnFailure::keep, buffers, Part::last);
}

void BatchState::submit() {
  driver::api();
  const auto lock = state_.pending().lock();
  owner_ = this_thread_number();
  if (state_.pending().is_submitting()) return;
  StreamForecast::end_step(state_.bit());
  const std::size_t group_size =
      grouping_.is_wanted() ? grouping_.size_for(step_that_may_wait(), state_.activity().host_waits) : 1;
  if (runs_in_use_ < group_size && group_size > 1) {
    hold_step();
  } else {
    submit_notes(OnFailure::throw_to_owner, {}, group_size > 1 ? Part::group : Part::last);
  }
  grouping_.end_submit();
  state_.context().failures().rethrow_for(*this);
}

/// The step that is being submitted, if it is one run and other code could not see it being held back.
const Run* BatchState::step_that_may_wait() {
  const bool may_wait = runs_in_use_ == held_steps_ + 1 && !step_.has_started_early && !state_.is_shared() &&
                        !state_.pending().stands_for_default() && open_runs().back().is_hidden(state_);
  return may_wait ? &open_runs().back() : nullptr;
}

void BatchState::hold_step() {
  if (step_.has_temporaries) open_runs().back().find_dead_pointers();
  open_runs().back().hold(state_);
  ++held_steps_;
  ++environment_.counts.submits;
  early_start_.end_step();
  step_.has_begun = false;
  state_.pending().hold();
}

/// Makes the runs one, if a plan for that has been compiled, and gives the plan.
std::shared_ptr<Plan> BatchState::join_steps() {
  group_.clear();
  for (const Run& step : open_runs()) group_.add_step(step);
  // The plan is found by the buffers' own addresses, where an end may equal a start that a shadow moves.
  if (Shadow::are_in_use() && std::ranges::any_of(group_.pointers(), &NotedPointer::is_end)) return nullptr;
  if (step_.has_temporaries) group_.find_dead_pointers();
  std::shared_ptr<Plan> plan = find_plan(group_);
  if (!plan || !plan->is_ready_for(group_, pattern_)) return nullptr;
  for (Run& step : open_runs()) step.clear();
  environment_.grouped_steps += group_.steps();
  std::swap(runs_.front(), group_);
  runs_in_use_ = 1;
  held_steps_ = 0;
  return plan;
}

/// `dependents` are used by work that comes next, and so share in a failure.
void BatchState::submit_notes(OnFailure on_failure, Buffers dependents, Part part) {
  const auto lock = state_.pending().lock();
  if (runs_in_use_ == 0 || state_.pending().is_submitting()) return;
  if (part != Part::early) early_start_.end_step();
  const auto submit_all = [&] {
    const ScopeExit forget([&] {
      const bool goes_on = part == Part::early && runs_in_use_ == 1 && !step_.has_plain_calls;
      for (Run& run : open_runs()) goes_on ? run.clear_for_next_part() : run.clear();
      runs_in_use_ = held_steps_ = halves_submitted_ = notes_ = held_bytes_ = 0;
      zeroed_.clear();
      called_on_.clear();
      step_ = {.has_begun = part == Part::early, .has_started_early = part == Part::early};
      temporaries_->end_submit();
    });
    // The program took those steps for done, and nothing can have seen their results.
    if (runs_in_use_ == held_steps_ && !state_.context().is_alive()) return;
    try {
      submit_runs(part);
      state_.context().failures().recover(*this);
    } catch (...) {
      part = Part::last;
      lose_zeros();
      if (on_failure == OnFailure::throw_to_owner && owner_ == this_thread_number()) throw;
      keep_failure(dependents);
    }
  };
  state_.pending().submit(std::ref(submit_all));  // A copy would be on the heap.
}

void BatchState::lose_zeros() {
  for (const auto& [buffer, half] : zeroed_) {
    if (half >= halves_submitted_) buffer->lose_zeros(state_);
  }
}

void BatchState::keep_failure(Buffers dependents) {
  Failure failure{std::current_exception(), owner_, &state_, this, {dependents.begin(), dependents.end()}};
  for (const Run& run : open_runs().subspan(halves_submitted_ / 2))
    failure.buffers.insert(run.buffers().begin(), run.buffers().end());
  failure.buffers.erase(nullptr);
  state_.context().failures().add(std::move(failure));
}

void BatchState::check_capturable() {
  const auto uses_dropped = [](const Run& run) {
    return std::ranges::any_of(run.buffers(), &Allocation::is_dropped);
  };
  if (std::ranges::any_of(open_runs(), uses_dropped))
    fail("work that uses a destroyed buffer cannot be captured; keep the buffer as long as the graph");
  if (step_.has_started_early || !zeroed_.empty())
    fail("this step began before the stream's capture did; begin the capture before noting it");
}

void BatchState::submit_runs(Part part) {
  const ContextScope scope(state_.context());
  const driver::RelaxedCapture relaxed;  // Timing and making graphs would spoil another thread's capture.
  const bool is_captured = state_.is_captured_by_program();
  const char* why_plain = reason_against_plans(is_captured);
  ++parts_submitted_;
  if (runs_in_use_ > held_steps_)
    ++(part == Part::early ? environment_.counts.early_starts : environment_.counts.submits);
  if (!step_.has_started_early) latest_.clear();
  if (is_captured) check_capturable();
  if (step_.has_temporaries && runs_in_use_ > held_steps_) open_runs().back().find_dead_pointers();
  std::shared_ptr<Plan> group_plan = part == Part::group ? join_steps() : nullptr;
  StreamSet related = 0;
  for (const Run& run : open_runs()) {
    if (state_.activity().detached.get() != 0) related |= run.related_streams();
    if (!is_captured) continue;
    for (Allocation* buffer : run.buffers())
      buffer->expose(Exposure::within);  // The graph may run on any stream.
  }
  const auto launch_all = [&] {
    for (Run& run : open_runs()) {
      run.program_allocations().check_not_freed();
      const ScopeExit leave_shadows([this] { environment_.shadowing.end_run(); });
      environment_.shadowing.begin_run(run, parts_submitted_);
      if (held_steps_ > 0 && halves_submitted_ <= 2 * held_steps_) latest_.clear();  // A step begins.
      const bool ends_step = part == Part::last && &run == &open_runs().back();
      if (!run.notes().empty()) latest_.push_back(launch(run, why_plain, group_plan, ends_step));
      if (runs_in_use_ == 1 && run.steps() == 1 && run.takes_notes())
        grouping_.learn(run, latest_.back().plan.get());
      environment_.shadowing.end_run();
      if (run.takes_notes()) break;
      run.forget_launch_buffers();
      ++halves_submitted_;
      run.finish(state_);
      ++halves_submitted_;
    }
  };
  submit_in_order(state_, related, std::ref(launch_all));
}

std::shared_ptr<Plan> BatchState::find_plan(const Run& run) {
  pattern_.describe(run);
  return plans_.find(run, pattern_);
}

/// Adds the reads that the program is expected to ask for next, and begins the lull in which they hold.
Lull::Number BatchState::read_ahead(Run& run, const Plan& plan) {
  // The slots' kernel is the home context's.
  if (&state_.context() != &state_.context().home()) return Lull::none;
  auto [lull, reads] = ReadAhead::of(state_.context())
                           .begin(state_, plan.read_forecast(), run.buffers(), run.room_for_reads());
  for (const auto& read : reads) run.add_read(read);
  environment_.reads_ahead += reads.size();
  return lull;
}

RunRecord BatchState::launch(Run& run, const char* why_plain, std::shared_ptr<Plan> plan,
                             bool may_read_ahead) {
  Lull::Number own_lull = Lull::none;
  const ScopeExit end_lull([&] { state_.activity().lull.end_unless(own_lull); });
  const std::size_t notes = run.notes().size();
  environment_.counts.launches_noted += notes;
  const bool may_plan = why_plain == nullptr;
  if (may_plan && run.has_calls() && !environment_.calls.can_replay(run)) {
    why_plain = "its calls are being captured and compared";
    for (const Note& note : run.notes()) {
      note.kernel != nullptr ? run.launch_plainly(note, state_)
                             : environment_.calls.run_and_learn(run, note, parts_submitted_);
    }
  } else if (plan || (may_plan && (plan = find_plan(run)))) {
    if (may_read_ahead) own_lull = read_ahead(run, *plan);
    if (plan->launch(run, pattern_)) return {notes, std::move(plan)};
    why_plain = "its graph could not be made";
    plans_.drop(*plan);
  } else {
    if (may_plan) why_plain = "it has not come often enough to be worth a plan";
    for (const Note& note : run.notes()) run.launch_plainly(note, state_);
  }
  early_start_.discard_wait();
  ++environment_.counts.plain_runs;
  environment_.counts.launches_run += notes;
  return {notes, nullptr, why_plain};
}

}  // namespace ptxbind::detail
