// A launch graph in, schedules out.
#pragma once

#include <map>
#include <memory>
#include <string_view>
#include <tuple>

#include "opt/clustering.hpp"

namespace ptxbind::opt {

/// It remembers what it has found, so a second schedule costs less than the first.
class Scheduler {
 public:
  /// Finds the graph's dependences.
  Scheduler(LaunchGraph graph, const Gpu& gpu);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  const std::shared_ptr<const LaunchGraph>& graph() const { return graph_; }

  Schedule schedule(Strategy strategy);

 private:
  using Chains = std::vector<std::vector<NodeId>>;

  void add_cluster(Schedule& schedule, const Cluster& formed);
  const ir::Result<Cluster>& rewritten(const Chains& chains, const Strategy& strategy);
  ir::Result<Cluster> rewrite(const Chains& chains, bool bakes, std::optional<ir::Signal> signal);

  std::shared_ptr<const LaunchGraph> graph_;
  Gpu gpu_;
  Fusables fusables_;
  std::map<std::tuple<Chains, bool, std::optional<ir::Signal>>, ir::Result<Cluster>> rewrites_;
  std::map<std::string_view, std::shared_ptr<const RewrittenKernel>> kernels_;  ///< by their text
};

}  // namespace ptxbind::opt
