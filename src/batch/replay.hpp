#pragma once

#include <vector>

#include "batch/step_graph.hpp"

namespace ptxbind::detail {

/// A schedule and its graphs.
class Replay {
 public:
  explicit Replay(Schedule schedule);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  const Schedule& schedule() const { return schedule_; }
  bool is_rewritten() const { return is_rewritten_; }

  /// Queues the run. False if a graph could not be made ready, and its steps went as plain launches; the
  /// replay must then not be used again.
  bool launch(Run& run, const StreamState& stream, KeyedCalls& calls);

 private:
  Schedule schedule_;
  bool is_rewritten_;
  std::vector<StepGraph> graphs_;
};

}  // namespace ptxbind::detail
