// Orders a graph's nodes, gathering those that can share a launch.
#pragma once

#include <map>
#include <vector>

#include "opt/cost.hpp"
#include "opt/schedule.hpp"

namespace ptxbind::opt {

/// Finds out once for each node whether it can be fused.
class Fusables {
 public:
  explicit Fusables(const LaunchGraph& graph) : graph_(graph) {}

  const ir::Result<ir::Fusable>& operator[](NodeId id);

 private:
  const LaunchGraph& graph_;
  std::map<NodeId, ir::Result<ir::Fusable>> known_;
};

/// Every node once, each after all that it depends on. The clusters have their chains, their guards, and
/// remarks on why they are not larger.
std::vector<Cluster> form_clusters(const LaunchGraph& graph, const Strategy& strategy, const Gpu& gpu,
                                   Fusables& fusables);

}  // namespace ptxbind::opt
