// Gathers small clusters that do not touch each other's bytes, so that one launch does them all.
#pragma once

#include <vector>

#include "ir/passes/stage_cache.hpp"
#include "opt/cost.hpp"
#include "opt/schedule.hpp"

namespace ptxbind::opt {

/// Both lists have each cluster after all that it depends on.
std::vector<Cluster> pack_clusters(std::vector<Cluster> clusters, const LaunchGraph& graph, const Gpu& gpu,
                                   ir::StageCache& cache);

}  // namespace ptxbind::opt
