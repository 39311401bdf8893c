// Orders a graph's nodes, gathering those that can share a launch.
#pragma once

#include <vector>

#include "ir/passes/stage_cache.hpp"
#include "opt/cost.hpp"
#include "opt/schedule.hpp"

namespace ptxbind::opt {

/// Every node once, each after all that it depends on. The clusters have their chains, and
/// remarks on why they are not larger.
std::vector<Cluster> form_clusters(const LaunchGraph& graph, const Strategy& strategy, const Gpu& gpu,
                                   ir::StageCache& cache);

}  // namespace ptxbind::opt
