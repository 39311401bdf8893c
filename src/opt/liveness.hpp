// Which of a cluster's stores nothing can read.
#pragma once

#include <vector>

#include "ir/passes/stage_cache.hpp"
#include "opt/launch_graph.hpp"

namespace ptxbind::opt {

/// As `stages_of`. A pointer is dead if what the chains store in its buffer is overwritten or freed before
/// another node may read it.
std::vector<ir::Chain> stages_with_dead_stores(const LaunchGraph& graph, const Chains& chains,
                                               ir::StageCache& cache);

std::vector<std::uint32_t> tags_of_dead_pointers(const std::vector<ir::Chain>& chains);

}  // namespace ptxbind::opt
