// The GPU idles for over a microsecond between two graphs, and the host needs two to launch one. That is half
// of a very short step. This decides when such steps are held back, so that several go as one run.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "batch/plan.hpp"

namespace ptxbind::detail {

class StepGrouping {
 public:
  /// Throws if PTXBIND_GROUP_STEPS is wrong.
  explicit StepGrouping(const BatchOptions& options);

  /// Call it for a step that was one run, with the plan that has just launched it.
  void learn(const Run& step, const Plan* plan);

  bool is_wanted() const { return size_ > 1; }

  /// Call it as each submit() begins, with its step if that is one run which nothing else can see. Gives how
  /// many such steps make a group: 1 if this one is to go at once. `host_waits` counts the context's.
  std::size_t size_for(const Run* step, std::uint64_t host_waits);

  /// Call it as each submit() ends.
  void end_submit() {
    if (size_ > 1) submitted_at_ = Clock::now();
  }

  /// Call it when anything else has the notes submitted.
  void interrupt() { steps_in_a_row_ = 0; }

 private:
  using Clock = std::chrono::steady_clock;

  bool is_allowed_;
  std::optional<std::size_t> forced_size_;
  std::size_t size_ = 1;
  std::vector<std::uint64_t> kernels_;  ///< of the step
  Clock::duration longest_pause_{};
  Clock::time_point submitted_at_;
  std::size_t steps_in_a_row_ = 0;
  std::uint64_t host_waits_ = 0;
};

}  // namespace ptxbind::detail
