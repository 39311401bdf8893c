#pragma once

#include <vector>

#include "batch/early_start.hpp"
#include "batch/explain.hpp"
#include "batch/plan_cache.hpp"
#include "batch/step_grouping.hpp"
#include "dispatch/batch_order.hpp"
#include "dispatch/polled_reads.hpp"
#include "dispatch/temporaries.hpp"

namespace ptxbind::detail {

/// Takes notes and submits them. The mutex of its stream's PendingWork guards it,
/// since any thread may need them submitted.
class BatchState final : public Recorder {
 public:
  BatchState(const Stream& stream, const BatchOptions& options);
  BatchState(const BatchState&) = delete;
  BatchState& operator=(const BatchState&) = delete;
  ~BatchState();

  void note(Standing standing, LoadedKernel& kernel, const Shape& shape, std::span<const std::byte> bytes,
            std::span<const Argument> arguments) override;
  void note(Standing standing, Action action, Buffers buffers, std::size_t held_bytes) override;
  void note(Standing standing, std::shared_ptr<ReadState> read, Allocation& buffer) override;
  void mark_zeroing(Allocation& buffer) override;
  bool may_call_with(const Allocation& buffer) const override;
  void mark_dropped(const Allocation& buffer) override;
  void flush(OnFailure on_failure) override;
  void step_aside(std::string_view work, Buffers buffers) override;

  /// When the function of a call without a key may run.
  enum class CallTime : bool { at_submit, any };

  void note_call(Action call, CallTime time = CallTime::at_submit);
  void note_call(const CallDescription& description, Action call);

  void forget(std::string_view key);

  /// Also throws a failure of an earlier submit that has not been reported.
  void submit();

  void wait_for_compiler();

  const Stream& stream() const { return stream_; }
  Queue queue() const { return (*queue_).queue(); }

  /// Where its scopes send default work.
  Queue scope_queue() const { return (*scope_queue_).queue(); }

  BatchCounts counts();
  std::string explain();
  std::string graphviz();

 private:
  /// The work between two submits. Its first parts may start early.
  struct Step {
    bool has_begun = false;
    bool has_started_early = false;
    bool has_plain_calls = false;   ///< those without a key, which may use anything
    bool waits_for_submit = false;  ///< since a call's function may not be ready before
    bool has_temporaries = false;
  };

  /// A new buffer whose zeros are among the notes.
  struct Zeroing {
    Allocation* buffer;
    std::size_t half;  ///< each run has two: its notes, and what follows them
  };

  /// A `group` is a step that completes one with those that are held back.
  enum class Part : std::uint8_t { early, last, group };

  template <class Uses>
  std::unique_lock<std::recursive_mutex> lock_to_note(Standing standing, const Uses& uses);
  void begin_step();
  void start_early_before(std::uint64_t work, const Shape& shape);
  Run& open_run(Standing standing, bool (Run::*has_room)() const);
  void after_note();
  std::span<Run> open_runs() { return {runs_.data(), runs_in_use_}; }
  void submit_notes(OnFailure on_failure, Buffers dependents, Part part);
  const Run* step_that_may_wait();
  void hold_step();
  std::shared_ptr<Plan> join_steps();
  void check_capturable();

  /// Why no run of this submit may use a plan; null if they may.
  static const char* reason_against_plans(bool is_captured);
  void submit_runs(Part part);
  void keep_failure(Buffers dependents);
  void lose_zeros();
  std::shared_ptr<Plan> find_plan(const Run& run);
  Lull::Number read_ahead(Run& run, const Plan& plan);
  RunRecord launch(Run& run, const char* why_plain, std::shared_ptr<Plan> plan, bool may_read_ahead);

  Stream stream_;
  StreamState& state_;
  QueueSlot queue_;
  QueueSlot scope_queue_;
  BatchPresence presence_;
  std::shared_ptr<Temporaries> temporaries_;
  std::optional<PolledReads::BackgroundCompiling> read_compiling_;
  PlanEnvironment environment_;
  PlanCache plans_{environment_};
  Pattern pattern_;
  std::vector<Run> runs_;
  std::size_t runs_in_use_ = 0;
  std::size_t halves_submitted_ = 0;
  std::size_t notes_ = 0;
  std::size_t held_bytes_ = 0;
  std::size_t parts_submitted_ = 0;
  Step step_;
  EarlyStart early_start_;
  StepGrouping grouping_{environment_.options};
  std::size_t held_steps_ = 0;  ///< the first runs, which the program has submitted
  Run group_;
  std::vector<Zeroing> zeroed_;
  std::vector<Allocation*> called_on_;  ///< those of calls that have a key, but end a run
  ThreadNumber owner_ = 0;              ///< who made the latest note

  std::vector<RunRecord> latest_;
};

/// Batch::call() for a function that is ready to run, and so lets its step start early.
void call_at_any_time(Batch& batch, Batch::NativeCall function);

}  // namespace ptxbind::detail
