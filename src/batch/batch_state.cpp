#include "batch/batch_state.hpp"

#include "base/fail.hpp"
#include "base/hash.hpp"
#include "base/scope_exit.hpp"
#include "base/settings.hpp"
#include "batch/dump.hpp"
#include "batch/kernel_cache.hpp"
#include "dispatch/allocator.hpp"
#include "dispatch/argument_blocks.hpp"
#include "dispatch/background.hpp"
#include "dispatch/enqueue.hpp"
#include "dispatch/load_gate.hpp"
#include "dispatch/pending_read.hpp"

namespace ptxbind::detail {
namespace {

// These bound memory, and the time that the GPU idles, in a program that notes and never submits.
constexpr std::size_t most_notes = 1024;
constexpr std::size_t most_held_bytes = std::size_t{16} << 20;

// How long wait_for_compiler() waits for running kernels, before it leaves loading to later submits.
constexpr std::chrono::seconds patience_to_load{2};

const Allocation* owner_of(const Allocation* buffer) { return buffer; }
const Allocation* owner_of(const Argument& argument) { return argument.reference.owner; }

Action as_action(LoadedKernel& kernel, const Shape& shape, std::span<const std::byte> bytes,
                 const StreamState& stream) {
  return [&kernel, shape, &stream,
          copy = std::vector(bytes.begin(), bytes.end())](cuda::Stream /*the same*/) mutable {
    std::vector<void*> arguments;
    point_at(copy.data(), kernel.signature().offsets(), arguments);
    launch_on(stream, kernel, shape, arguments.data());
  };
}

/// Why no run of this submit may use a plan; null if they may.
const char* reason_against_plans(bool is_captured) {
  static const bool turned_off = is_turned_off("PTXBIND_OPTIMIZE");
  if (turned_off) return "PTXBIND_OPTIMIZE is 0";
  if (is_tracing()) return "each kernel is being timed";
  return is_captured ? "the stream is being captured" : nullptr;
}

}  // namespace

BatchState::BatchState(const Stream& stream, const BatchOptions& options)
    : stream_(stream),
      state_(*Internals::state(stream_)),
      queue_(state_, this),
      scope_queue_(state_, this, options.exclusive ? Standing::own_stream : Standing::default_stream),
      presence_(state_),
      environment_(state_, options) {
  driver::api();
  check_thread_setting();
  prepare_dump_folder();
  if (state_.is_per_thread())
    fail("a batch cannot use cudaStreamPerThread, because another thread may have to submit it");
  temporaries_ = temporaries_of(state_);
  read_compiling_.emplace(state_.context());
}

BatchState::~BatchState() {
  flush(OnFailure::keep);
  state_.context().failures().forget(*this);
  // The program may destroy the context next, and the compiler must be out of it by then.
  for (const auto& optimization : environment_.optimizations) optimization->cancel();
  for (const auto& optimization : environment_.optimizations) optimization->wait();
}

template <class Uses>
std::unique_lock<std::recursive_mutex> BatchState::lock_to_note(Standing standing, const Uses& uses) {
  driver::api();  // In a forked child this throws, where the lock might hang.
  precede_note(state_, standing, [&] {
    StreamSet users = 0;
    for (const auto& use : uses) users |= owner_of(use) != nullptr ? owner_of(use)->known_users() : 0;
    return users;
  });
  auto lock = state_.pending().lock();
  // The notes behind held steps may start with them at any time, and the host may still be preparing this.
  const auto is_on_host = [](const auto& use) {
    return owner_of(use) != nullptr && owner_of(use)->kind() != MemoryKind::device;
  };
  if (held_steps_ > 0 && std::ranges::any_of(uses, is_on_host)) flush(OnFailure::throw_to_owner);
  return lock;
}

inline void BatchState::begin_step() {
  if (!std::exchange(step_.has_begun, true)) early_start_.begin_step(state_.activity().host_waits);
}

inline void BatchState::start_early_before(std::uint64_t work, const Shape& shape) {
  begin_step();
  if (!environment_.options.early_start || !early_start_.cuts_before(work, shape)) [[likely]]
    return;
  // The program may still be preparing what a call's function or a kernel reads on the host.
  if (step_.waits_for_submit || std::ranges::any_of(open_runs(), &Run::has_host_memory)) return;
  if (reason_against_plans(state_.is_captured_by_program()) == nullptr)
    submit_notes(OnFailure::throw_to_owner, {}, Part::early);
}

inline Run& BatchState::open_run(Standing standing, bool (Run::*has_room)() const) {
  state_.pending().begin(*this, standing);
  begin_step();
  owner_ = this_thread_number();
  if (runs_in_use_ == 0 || !(runs_[runs_in_use_ - 1].*has_room)()) {
    if (++runs_in_use_ > runs_.size()) runs_.emplace_back();
    state_.pending().add_unsubmitted();
  }
  return runs_[runs_in_use_ - 1];
}

void BatchState::after_note() {
  if (++notes_ >= most_notes || held_bytes_ >= most_held_bytes) flush(OnFailure::throw_to_owner);
}

void BatchState::note(Standing standing, LoadedKernel& kernel, const Shape& shape,
                      std::span<const std::byte> bytes, std::span<const Argument> arguments) {
  const auto lock = lock_to_note(standing, arguments);
  if (state_.pending().is_submitting() || shape.has_attributes() || kernel.needs_clusters()) [[unlikely]] {
    return note(standing, as_action(kernel, shape, bytes, state_), buffers_of(arguments), bytes.size());
  }
  start_early_before(kernel.serial(), shape);
  open_run(standing, &Run::takes_notes).add_launch(kernel, shape, bytes, arguments);
  after_note();
}

void BatchState::note(Standing standing, Action action, Buffers buffers, std::size_t held_bytes) {
  const auto lock = lock_to_note(standing, buffers);
  // What a call() notes while it runs belongs at the call's place.
  if (state_.pending().is_submitting()) return action(state_.native());
  open_run(standing, &Run::takes_ending).end_with(std::move(action), buffers);
  held_bytes_ += held_bytes;
  after_note();
}

void BatchState::note(Standing standing, std::shared_ptr<ReadState> read, Allocation& buffer) {
  const auto lock = lock_to_note(standing, std::array{&buffer});
  if (state_.pending().is_submitting()) return read->start(state_.native());
  open_run(standing, &Run::takes_read).add_read(std::move(read), buffer);
  after_note();
}

void BatchState::mark_zeroing(Allocation& buffer) {
  const auto lock = state_.pending().lock();
  if (runs_in_use_ == 0 || state_.pending().is_submitting()) return;
  zeroed_.push_back({&buffer, 2 * runs_in_use_ - (open_runs().back().takes_notes() ? 2 : 1)});
  step_.has_temporaries = true;
}

bool BatchState::may_call_with(const Allocation& buffer) const {
  const auto names_it = [&](const Run& run) { return run.names_in_call(buffer); };
  return step_.has_plain_calls || std::ranges::any_of(std::span(runs_).first(runs_in_use_), names_it) ||
         std::ranges::count(called_on_, &buffer) != 0;
}

void BatchState::mark_dropped(const Allocation& buffer) {
  std::erase_if(zeroed_, [&](const Zeroing& zeroing) { return zeroing.buffer == &buffer; });
  step_.has_temporaries = true;
}

void BatchState::note_call(Action call, CallTime time) {
  state_.share();
  add_to(state_.activity().with_calls, state_.bit());
  add_to(state_.activity().unbounded, state_.bit());
  const auto lock = lock_to_note(Standing::own_stream, Buffers());
  if (state_.pending().is_submitting()) return call(state_.native());
  open_run(Standing::own_stream, &Run::takes_ending).end_with(std::move(call), {});
  step_.has_plain_calls = true;
  step_.waits_for_submit |= time == CallTime::at_submit;
  after_note();
}

void BatchState::note_call(const CallDescription& description, Action call) {
  state_.share();
  add_to(state_.activity().with_calls, state_.bit());
  std::vector<Allocation*> buffers;
  buffers.reserve(description.reads.size() + description.writes.size());
  for (const std::span uses : {description.reads, description.writes}) {
    for (const BufferUse& use : uses) {
      if (use.reference.owner == nullptr) continue;
      // The function will take its address, and cannot wait while it is captured.
      use.reference.owner->settle();
      use.reference.owner->keep_in_place();
      buffers.emplace_back(use.reference.owner)->use_on(*queue_);
    }
  }
  const auto lock = lock_to_note(Standing::own_stream, buffers);
  if (state_.pending().is_submitting()) return call(state_.native());
  start_early_before(stable_hash(description.key), {});
  if (description.state) early_start_.mark_parallel_call();
  if (environment_.calls.admit(description.key, parts_submitted_)) {
    presence_.draw_attention();
    open_run(Standing::own_stream, &Run::takes_notes).add_call(description, std::move(call));
  } else {
    open_run(Standing::own_stream, &Run::takes_ending).end_with(std::move(call), buffers);
    called_on_.insert(called_on_.end(), buffers.begin(), buffers.end());
  }
  after_note();
}

void BatchState::forget(std::string_view key) {
  driver::api();
  const auto lock = state_.pending().lock();
  if (state_.pending().is_submitting()) fail("a key cannot be forgotten inside a call");
  const ScopeExit drop([&] {
    environment_.calls.forget(key);
    plans_.drop_all_with(stable_hash(key));
  });
  submit();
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
  state_.pending().submit([&] {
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
  });
}

void BatchState::lose_zeros() {
  for (const auto& [buffer, half] : zeroed_) {
    if (half >= halves_submitted_) buffer->lose_zeros();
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
    if (!state_.is_ordered_with_default()) related |= run.related_streams();
    if (!is_captured) continue;
    for (Allocation* buffer : run.buffers())
      buffer->expose(Exposure::within);  // The graph may run on any stream.
  }
  submit_in_order(state_, related, [&] {
    for (Run& run : open_runs()) {
      run.program_allocations().check_not_freed();
      const ScopeExit leave_shadows([this] { environment_.shadowing.end_run(); });
      environment_.shadowing.begin_run(run, parts_submitted_);
      if (held_steps_ > 0 && halves_submitted_ <= 2 * held_steps_) latest_.clear();  // A step begins.
      if (!run.notes().empty()) latest_.push_back(launch(run, why_plain, group_plan));
      if (runs_in_use_ == 1 && run.steps() == 1 && run.takes_notes())
        grouping_.learn(run, latest_.back().plan.get());
      environment_.shadowing.end_run();
      if (run.takes_notes()) break;
      run.forget_launch_buffers();
      ++halves_submitted_;
      run.finish(state_);
      ++halves_submitted_;
    }
  });
}

std::shared_ptr<Plan> BatchState::find_plan(const Run& run) {
  pattern_.describe(run);
  return plans_.find(run, pattern_);
}

RunRecord BatchState::launch(Run& run, const char* why_plain, std::shared_ptr<Plan> plan) {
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

BatchCounts BatchState::counts() {
  const auto lock = state_.pending().lock();
  state_.pending().release_held();
  return environment_.counts;
}

std::string BatchState::explain() {
  const auto lock = state_.pending().lock();
  state_.pending().release_held();
  return detail::explain(environment_, latest_, plans_.all());
}

std::string BatchState::graphviz() {
  const auto lock = state_.pending().lock();
  return detail::graphviz(latest_);
}

void BatchState::wait_for_compiler() {
  auto lock = state_.pending().lock();
  environment_.budget.lift();
  state_.pending().release_held();
  grouping_.interrupt();
  const auto running = environment_.optimizations;
  lock.unlock();
  for (const auto& optimization : running) optimization->wait();
  read_compiling_->wait();
  lock = state_.pending().lock();
  const auto needs_loading = [](const auto& optimization) { return optimization->needs_loading(); };
  if (std::ranges::none_of(running, needs_loading) ||
      !LoadGate::of(state_.context()).pass_within(patience_to_load, state_))
    return;
  for (const auto& optimization : running) optimization->load();
  trim_kernels(state_.context());
}

}  // namespace ptxbind::detail
