#include "batch/batch_state.hpp"

#include "base/fail.hpp"
#include "base/hash.hpp"
#include "base/scope_exit.hpp"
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
[[gnu::always_inline]] inline std::unique_lock<std::recursive_mutex> BatchState::lock_to_note(
    Standing standing, const Uses& uses) {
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

[[gnu::always_inline]] inline void BatchState::start_early_before(std::uint64_t work, const Shape& shape) {
  begin_step();
  if (!environment_.options.early_start || !early_start_.cuts_before(work, shape)) [[likely]]
    return;
  // The program may still be preparing what a call's function or a kernel reads on the host.
  const auto may_use_host_memory = [&](const Run& run) { return run.may_use_host_memory(state_.context()); };
  if (step_.waits_for_submit || std::ranges::any_of(open_runs(), may_use_host_memory)) return;
  if (reason_against_plans(state_.is_captured_by_program()) == nullptr)
    submit_notes(OnFailure::throw_to_owner, {}, Part::early);
}

[[gnu::always_inline]] inline Run& BatchState::open_run(Standing standing, bool (Run::*has_room)() const) {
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
  // It may reach the host's memory by a bare address. See lock_to_note().
  const auto is_seen = [&] { return (related_streams(kernel, arguments) & all_streams) == all_streams; };
  if (held_steps_ > 0 && is_seen()) flush(OnFailure::throw_to_owner);
  if (state_.pending().is_submitting() || shape.has_attributes() || kernel.needs_clusters()) [[unlikely]] {
    if (!state_.pending().is_submitting() && is_seen())
      open_run(standing, &Run::takes_ending).mark_unbounded();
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
