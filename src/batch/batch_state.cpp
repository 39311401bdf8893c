#include "batch/batch_state.hpp"

#include "base/fail.hpp"
#include "base/scope_exit.hpp"
#include "base/settings.hpp"
#include "dispatch/argument_blocks.hpp"
#include "dispatch/ordering.hpp"
#include "dispatch/profile.hpp"

namespace ptxbind::detail {
namespace {

// Bounds memory, and the time that the GPU idles, in a program that notes and never submits.
constexpr std::size_t most_notes = 1024;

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
const char* reason_against_plans(const StreamState& stream) {
  static const bool turned_off = is_turned_off("PTXBIND_OPTIMIZE");
  if (turned_off) return "PTXBIND_OPTIMIZE is 0";
  if (is_tracing()) return "each kernel is being timed";
  if (driver::is_capturing(stream.native())) return "the stream is being captured";
  return nullptr;
}

}  // namespace

BatchState::BatchState(const Stream& stream, const BatchOptions& options)
    : stream_(stream), state_(*stream_.state()), queue_(state_, this), workshop_(state_, options) {
  driver::api();
  if (state_.is_per_thread())
    fail("a batch cannot use cudaStreamPerThread, because another thread may have to submit it");
  if (!state_.is_ordered_with_legacy()) state_.context().ordering().count_detached_batch(state_, 1);
}

BatchState::~BatchState() {
  flush_quietly(*this, state_.context());
  if (!state_.is_ordered_with_legacy()) {
    Ordering& ordering = state_.context().ordering();
    if (!state_.is_borrowed()) state_.context().clean_up([&] { ordering.catch_up(state_); });
    ordering.count_detached_batch(state_, -1);
  }
  // The program may destroy the context next, and the compiler must be out of it by then.
  for (const auto& optimization : workshop_.optimizations) optimization->cancel();
  wait_for_compiler();
}

std::unique_lock<std::recursive_mutex> BatchState::lock_to_note() {
  driver::api();  // In a forked child this throws, where the lock might hang.
  state_.context().ordering().precede_note(state_);
  return std::unique_lock(state_.notes_mutex());
}

Run& BatchState::open_run() {
  if (runs_in_use_ == 0) state_.begin_notes(*this);
  if (runs_in_use_ == 0 || runs_[runs_in_use_ - 1].ending) {
    if (++runs_in_use_ > runs_.size()) runs_.emplace_back();
  }
  return runs_[runs_in_use_ - 1];
}

void BatchState::after_note() {
  if (++notes_ >= most_notes) flush();
}

void BatchState::note(LoadedKernel& kernel, const Shape& shape, std::span<const std::byte> bytes,
                      std::span<const Argument> arguments) {
  const auto lock = lock_to_note();
  if (state_.is_submitting() || shape.has_attributes() || kernel.needs_clusters()) [[unlikely]] {
    return note(as_action(kernel, shape, bytes, state_));
  }
  open_run().add_launch(kernel, shape, bytes, arguments);
  after_note();
}

void BatchState::note(Action action) {
  const auto lock = lock_to_note();
  // What a call() notes while it runs belongs at the call's place.
  if (state_.is_submitting()) return action(state_.native());
  open_run().ending = std::move(action);
  after_note();
}

void BatchState::note_call(std::string_view key, std::span<const BufferUse> reads,
                           std::span<const BufferUse> writes, Action call) {
  for (const std::span uses : {reads, writes}) {
    for (const BufferUse& use : uses) {
      if (use.reference.owner != nullptr) use.reference.owner->use_on(state_);
    }
  }
  const auto lock = lock_to_note();
  if (state_.is_submitting() || !workshop_.captures.may_capture(key)) return note(std::move(call));
  open_run().add_call(state_.context(), key, reads, writes, std::move(call));
  after_note();
}

void BatchState::flush() {
  driver::api();
  const std::lock_guard lock(state_.notes_mutex());
  if (runs_in_use_ == 0 || state_.is_submitting()) return;
  state_.submit_notes([this] {
    const ScopeExit forget([this] {
      for (std::size_t i = 0; i < runs_in_use_; ++i) runs_[i].clear();
      runs_in_use_ = 0;
      notes_ = 0;
    });
    submit_runs();
  });
}

void flush_quietly(Recorder& batch, Context& context) noexcept {
  if (driver::is_off_limits()) return;
  try {
    batch.flush();
  } catch (...) {
    context.defer(std::current_exception());
  }
}

void BatchState::submit_runs() {
  const ContextScope scope(state_.context());
  const char* why_plain = reason_against_plans(state_);
  state_.context().ordering().catch_up(state_);
  ++workshop_.counts.submits;
  latest_.clear();
  for (std::size_t i = 0; i < runs_in_use_; ++i) {
    Run& run = runs_[i];
    if (!run.notes().empty()) latest_.push_back(launch(run, why_plain));
    if (run.ending) run.ending(state_.native());
  }
}

RunRecord BatchState::launch(Run& run, const char* why_plain) {
  const std::size_t notes = run.notes().size();
  workshop_.counts.launches_noted += notes;
  std::shared_ptr<Plan> plan;
  if (why_plain == nullptr) {
    pattern_.describe(run);
    plan = plans_.find(run, pattern_);
    if (plan && plan->launch(run, pattern_)) return {notes, std::move(plan)};
    why_plain = plan ? "its graph could not be made" : "it has not come often enough to be worth a plan";
  }
  if (plan) {
    plans_.drop(*plan);
  } else {
    for (const Note& note : run.notes()) run.launch_plainly(note, state_);
  }
  ++workshop_.counts.plain_runs;
  workshop_.counts.launches_run += notes;
  return {notes, nullptr, why_plain};
}

void BatchState::wait_for_compiler() {
  const auto running =
      inspect([](const Workshop& workshop, const auto& /*runs*/) { return workshop.optimizations; });
  for (const auto& optimization : running) optimization->wait();
}

}  // namespace ptxbind::detail
