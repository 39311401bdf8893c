#include "batch/batch_state.hpp"

#include "base/fail.hpp"
#include "base/scope_exit.hpp"
#include "base/settings.hpp"
#include "batch/dump.hpp"
#include "batch/kernel_cache.hpp"
#include "dispatch/argument_blocks.hpp"
#include "dispatch/background.hpp"
#include "dispatch/enqueue.hpp"
#include "dispatch/load_gate.hpp"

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
  return state_.pending().lock();
}

Run& BatchState::open_run(Standing standing) {
  state_.pending().begin(*this, standing);
  owner_ = this_thread_number();
  if (runs_in_use_ == 0 || runs_[runs_in_use_ - 1].ending()) {
    if (++runs_in_use_ > runs_.size()) runs_.emplace_back();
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
  open_run(standing).add_launch(kernel, shape, bytes, arguments);
  after_note();
}

void BatchState::note(Standing standing, Action action, Buffers buffers, std::size_t held_bytes) {
  const auto lock = lock_to_note(standing, buffers);
  // What a call() notes while it runs belongs at the call's place.
  if (state_.pending().is_submitting()) return action(state_.native());
  open_run(standing).end_with(std::move(action), buffers);
  held_bytes_ += held_bytes;
  after_note();
}

void BatchState::note_call(Action call) {
  state_.share();
  add_to(state_.activity().unbounded, state_.bit());
  note(Standing::own_stream, std::move(call), {}, 0);
}

void BatchState::note_call(const CallDescription& description, Action call) {
  state_.share();
  std::vector<Allocation*> buffers;
  buffers.reserve(description.reads.size() + description.writes.size());
  for (const std::span uses : {description.reads, description.writes}) {
    for (const BufferUse& use : uses) {
      if (use.reference.owner != nullptr) buffers.emplace_back(use.reference.owner)->use_on(*queue_);
    }
  }
  const auto lock = lock_to_note(Standing::own_stream, buffers);
  if (state_.pending().is_submitting()) return call(state_.native());
  Run& run = open_run(Standing::own_stream);
  if (environment_.calls.admit(description.key, environment_.counts.submits)) {
    presence_.draw_attention();
    run.add_call(description, std::move(call));
  } else {
    run.end_with(std::move(call), buffers);
  }
  after_note();
}

void BatchState::flush(OnFailure on_failure) { submit_notes(on_failure, {}); }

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
  submit_notes(OnFailure::keep, buffers);
}

void BatchState::submit() {
  driver::api();
  const auto lock = state_.pending().lock();
  owner_ = this_thread_number();
  flush(OnFailure::throw_to_owner);
  if (!state_.pending().is_submitting()) state_.context().failures().rethrow_for(*this);
}

/// `dependents` are used by work that comes next, and so share in a failure.
void BatchState::submit_notes(OnFailure on_failure, Buffers dependents) {
  const auto lock = state_.pending().lock();
  if (runs_in_use_ == 0 || state_.pending().is_submitting()) return;
  FailureLog& failures = state_.context().failures();
  state_.pending().submit([&] {
    const ScopeExit forget([this] {
      for (Run& run : open_runs()) run.clear();
      runs_in_use_ = runs_submitted_ = notes_ = held_bytes_ = 0;
    });
    try {
      submit_runs();
      failures.recover(*this);
    } catch (...) {
      if (on_failure == OnFailure::throw_to_owner && owner_ == this_thread_number()) throw;
      Failure failure{
          std::current_exception(), owner_, &state_, this, {dependents.begin(), dependents.end()}};
      for (const Run& run : open_runs().subspan(runs_submitted_))
        failure.buffers.insert(run.buffers().begin(), run.buffers().end());
      failure.buffers.erase(nullptr);
      failures.add(std::move(failure));
    }
  });
}

void BatchState::submit_runs() {
  const ContextScope scope(state_.context());
  const driver::RelaxedCapture relaxed;  // Timing and making graphs would spoil another thread's capture.
  const bool is_captured = state_.is_captured_by_program();
  const char* why_plain = reason_against_plans(is_captured);
  ++environment_.counts.submits;
  latest_.clear();
  StreamSet related = 0;
  for (const Run& run : open_runs()) {
    if (!state_.is_ordered_with_default()) related |= run.related_streams();
    if (!is_captured) continue;
    for (Allocation* buffer : run.buffers())
      buffer->expose(Exposure::within);  // The graph may run on any stream.
  }
  submit_in_order(state_, related, [&] {
    for (Run& run : open_runs()) {
      if (!run.notes().empty()) latest_.push_back(launch(run, why_plain));
      if (!run.ending()) break;
      run.forget_launch_buffers();
      run.ending()(state_.native());
      ++runs_submitted_;
    }
  });
}

std::shared_ptr<Plan> BatchState::find_plan(const Run& run) {
  pattern_.describe(run);
  return plans_.find(run, pattern_);
}

RunRecord BatchState::launch(Run& run, const char* why_plain) {
  run.program_allocations().check_not_freed();
  const std::size_t notes = run.notes().size();
  environment_.counts.launches_noted += notes;
  const bool may_plan = why_plain == nullptr;
  if (may_plan && run.has_calls() && !environment_.calls.can_replay(run)) {
    why_plain = "its calls are being captured and compared";
    for (const Note& note : run.notes()) {
      note.kernel != nullptr ? run.launch_plainly(note, state_)
                             : environment_.calls.run_and_learn(run, note, environment_.counts.submits);
    }
  } else if (std::shared_ptr<Plan> plan = may_plan ? find_plan(run) : nullptr) {
    if (plan->launch(run, pattern_)) return {notes, std::move(plan)};
    why_plain = "its graph could not be made";
    plans_.drop(*plan);
  } else {
    if (may_plan) why_plain = "it has not come often enough to be worth a plan";
    for (const Note& note : run.notes()) run.launch_plainly(note, state_);
  }
  ++environment_.counts.plain_runs;
  environment_.counts.launches_run += notes;
  return {notes, nullptr, why_plain};
}

BatchCounts BatchState::counts() {
  const auto lock = state_.pending().lock();
  return environment_.counts;
}

std::string BatchState::explain() {
  const auto lock = state_.pending().lock();
  return detail::explain(environment_, latest_, plans_.all());
}

std::string BatchState::graphviz() {
  const auto lock = state_.pending().lock();
  return detail::graphviz(latest_);
}

void BatchState::wait_for_compiler() {
  auto lock = state_.pending().lock();
  environment_.budget.lift();
  const auto running = environment_.optimizations;
  lock.unlock();
  for (const auto& optimization : running) optimization->wait();
  lock = state_.pending().lock();
  const auto needs_loading = [](const auto& optimization) { return optimization->needs_loading(); };
  if (std::ranges::none_of(running, needs_loading) ||
      !LoadGate::of(state_.context()).pass_within(patience_to_load, state_))
    return;
  for (const auto& optimization : running) optimization->load();
  trim_kernels(state_.context());
}

}  // namespace ptxbind::detail
