#pragma once

#include <deque>
#include <vector>

#include "batch/explain.hpp"
#include "batch/plan_cache.hpp"

namespace ptxbind::detail {

/// Takes notes and submits them. Its stream's notes_mutex() guards it, since any thread may need them
/// submitted.
class BatchState final : public Recorder {
 public:
  BatchState(const Stream& stream, const BatchOptions& options);
  BatchState(const BatchState&) = delete;
  BatchState& operator=(const BatchState&) = delete;
  ~BatchState();

  void note(LoadedKernel& kernel, const Shape& shape, std::span<const std::byte> bytes,
            std::span<const Argument> arguments) override;
  void note(Action action) override;
  void note_call(std::string_view key, std::span<const BufferUse> reads, std::span<const BufferUse> writes,
                 Action call);
  void flush() override;

  void wait_for_compiler();

  const Stream& stream() const { return stream_; }
  Queue queue() const { return (*queue_).queue(); }

  /// Runs `read` on the workshop and the runs of the latest submit.
  template <class Read>
  auto inspect(const Read& read) {
    const std::lock_guard lock(state_.notes_mutex());
    return read(workshop_, latest_);
  }

 private:
  std::unique_lock<std::recursive_mutex> lock_to_note();
  Run& open_run();
  void after_note();
  void submit_runs();
  RunRecord launch(Run& run, const char* why_plain);

  Stream stream_;
  StreamState& state_;
  QueueSlot queue_;
  Workshop workshop_;
  PlanCache plans_{workshop_};
  Pattern pattern_;
  std::deque<Run> runs_;
  std::size_t runs_in_use_ = 0;
  std::size_t notes_ = 0;

  std::vector<RunRecord> latest_;
};

/// For destructors: a failure is reported by the context's next wait.
void flush_quietly(Recorder& batch, Context& context) noexcept;

}  // namespace ptxbind::detail
