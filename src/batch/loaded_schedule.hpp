// A schedule with all that launching it takes.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "batch/kernel_cache.hpp"
#include "batch/run.hpp"

namespace ptxbind::detail {

struct LoadedSchedule : opt::Schedule {
  std::string name{};
  std::shared_ptr<const opt::LaunchGraph> graph{};  ///< null for the run as noted
  /// For each cluster; null where it is a note as it is.
  std::vector<std::shared_ptr<CompiledKernel>> kernels{};

  /// For each note. Such a call's nodes become the graph's own, which is faster than a child graph.
  std::vector<bool> steady_calls{};

  /// For each note: whether it can be in no graph as it is. See LoadedKernel::is_substituted.
  std::vector<bool> substituted{};

  bool times_large_clusters = false;  ///< each then has a graph of its own

  bool needs_plain_launch(const opt::Cluster& cluster) const {
    return !cluster.kernel && substituted[cluster.first()];
  }
};

/// Each note as it is, after the one before: what capturing the stream would give.
LoadedSchedule schedule_as_noted(const Run& run);

}  // namespace ptxbind::detail
