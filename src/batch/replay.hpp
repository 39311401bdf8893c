#pragma once

#include <functional>
#include <vector>

#include "batch/graph_segment.hpp"

namespace ptxbind::detail {

/// A schedule and its graphs.
class Replay {
 public:
  explicit Replay(LoadedSchedule schedule);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  const LoadedSchedule& schedule() const { return schedule_; }
  bool is_rewritten() const { return is_rewritten_; }

  /// Whether the slices that its fused kernels take to lie apart do so in this run.
  bool guards_hold(const Run& run) const;

  /// The pointers that need shadows.
  std::span<const ir::Binding> shadowed() const { return shadowed_; }

  /// Queues the run. False if a graph could not be made ready, and its notes went as plain launches; the
  /// replay must then not be used again. `mark` is called before and after each cluster that is timed.
  bool launch(Run& run, const StreamState& stream, KeyedCalls& calls, const std::function<void()>& mark = {});

  bool is_verified = false;

 private:
  void add_segments(std::size_t first, std::size_t end);

  LoadedSchedule schedule_;
  bool is_rewritten_;
  std::vector<ir::Apart> guards_;
  std::vector<ir::Binding> shadowed_;
  std::vector<GraphSegment> segments_;
};

}  // namespace ptxbind::detail
