// A launch graph in, schedules out.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string_view>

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

  /// The same cluster, compiled another way; empty if the passes refuse that. Any thread may call this.
  std::optional<Cluster> vary(const Cluster& cluster, const Variant& variant);

  /// The variant unchanged if the cluster has blocks enough for the GPU, or its threads work together.
  Variant with_smaller_blocks(const Cluster& cluster, Variant variant) const;

  using Chains = opt::Chains;

 private:
  void add_cluster(Schedule& schedule, const Cluster& formed);
  bool is_large(const std::vector<NodeId>& nodes) const;
  Variant variant_for(const Cluster& formed, const Strategy& strategy) const;
  ir::Result<Cluster> rewritten(const Chains& chains, Variant variant);
  ir::Result<Cluster> rewrite(const Chains& chains, const Variant& variant);

  std::shared_ptr<const LaunchGraph> graph_;
  Gpu gpu_;
  ir::StageCache stages_;
  std::mutex mutex_;  ///< guards the members below
  std::multimap<Chains, std::pair<Variant, ir::Result<Cluster>>> rewrites_;
  std::map<std::string_view, std::shared_ptr<const RewrittenKernel>> kernels_;  ///< by their text
};

}  // namespace ptxbind::opt
