#pragma once

#include <vector>

#include "batch/explain.hpp"
#include "batch/plan_cache.hpp"
#include "dispatch/batch_order.hpp"

namespace ptxbind::detail {

/// Takes notes and submits them. The mutex of its stream's PendingWork guards it, since any thread may need
/// them submitted.
class BatchState final : public Recorder {
 public:
  BatchState(const Stream& stream, const BatchOptions& options);
  BatchState(const BatchState&) = delete;
  BatchState& operator=(const BatchState&) = delete;
  ~BatchState();

  void note(Standing standing, LoadedKernel& kernel, const Shape& shape, std::span<const std::byte> bytes,
            std::span<const Argument> arguments) override;
  void note(Standing standing, Action action, Buffers buffers, std::size_t held_bytes) override;
  void flush(OnFailure on_failure) override;
  void step_aside(std::string_view work, Buffers buffers) override;

  void note_call(Action call);
  void note_call(const CallDescription& description, Action call);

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
  template <class Uses>
  std::unique_lock<std::recursive_mutex> lock_to_note(Standing standing, const Uses& uses);
  Run& open_run(Standing standing);
  void after_note();
  std::span<Run> open_runs() { return {runs_.data(), runs_in_use_}; }
  void submit_notes(OnFailure on_failure, Buffers dependents);
  void submit_runs();
  std::shared_ptr<Plan> find_plan(const Run& run);
  RunRecord launch(Run& run, const char* why_plain);

  Stream stream_;
  StreamState& state_;
  QueueSlot queue_;
  QueueSlot scope_queue_;
  BatchPresence presence_;
  PlanEnvironment environment_;
  PlanCache plans_{environment_};
  Pattern pattern_;
  std::vector<Run> runs_;
  std::size_t runs_in_use_ = 0;
  std::size_t runs_submitted_ = 0;
  std::size_t notes_ = 0;
  std::size_t held_bytes_ = 0;
  ThreadNumber owner_ = 0;  ///< who made the latest note

  std::vector<RunRecord> latest_;
};

}  // namespace ptxbind::detail
