#include "opt/schedule.hpp"

#include <algorithm>
#include <set>

namespace ptxbind::opt {

void connect(Schedule& schedule, const LaunchGraph& graph) {
  std::vector<std::uint32_t> cluster_of(graph.nodes.size());
  std::vector<std::vector<bool>> ancestors;
  for (std::uint32_t i = 0; i < schedule.clusters.size(); ++i) {
    Cluster& cluster = schedule.clusters[i];
    std::set<std::uint32_t, std::greater<>> needed;
    if (!schedule.strategy.in_parallel && i > 0) needed.insert(i - 1);
    for (const NodeId node : cluster.nodes()) {
      cluster_of[node] = i;
      for (const NodeId earlier : graph.nodes[node].after) needed.insert(cluster_of[earlier]);
    }
    needed.erase(i);
    cluster.after.clear();
    std::vector<bool> reached(schedule.clusters.size());
    for (const std::uint32_t earlier : needed) {
      if (reached[earlier]) continue;
      cluster.after.push_back(earlier);
      for (std::uint32_t j = 0; j <= earlier; ++j)
        reached[j] = reached[j] || j == earlier || ancestors[earlier][j];
    }
    ancestors.push_back(std::move(reached));
  }
}

std::vector<NodeId> Cluster::nodes() const {
  std::vector<NodeId> all;
  for (const auto& chain : chains) all.insert(all.end(), chain.begin(), chain.end());
  std::ranges::sort(all);
  return all;
}

bool Cluster::was_refused(std::string_view pass) const {
  return std::ranges::any_of(remarks, [&](const Remark& remark) {
    return remark.kind == Remark::Kind::pass_refused && remark.subject == pass;
  });
}

bool Schedule::is_rewritten() const {
  return std::ranges::any_of(clusters, [](const Cluster& cluster) { return cluster.kernel != nullptr; });
}

std::string name_of(const Schedule& schedule) {
  if (!schedule.is_chosen_by_cluster) return to_string(schedule.strategy);
  const auto is_reversed = [](const Cluster& cluster) { return cluster.variant.reverses; };
  return to_string(Strategy{.in_parallel = schedule.strategy.in_parallel,
                            .signal = schedule.strategy.signal,
                            .splits_blocks = schedule.strategy.splits_blocks}) +
         ", each large step as timed" +
         (std::ranges::any_of(schedule.clusters, is_reversed) ? ", back and forth" : "");
}

bool is_same_launch(const Cluster& first, const Cluster& second) {
  return first.chains == second.chains && first.kernel == second.kernel && first.shape == second.shape;
}

bool do_same_work(const Schedule& first, const Schedule& second) {
  return std::ranges::equal(first.clusters, second.clusters, [](const Cluster& one, const Cluster& other) {
    return is_same_launch(one, other) && one.after == other.after;
  });
}

Cluster plain_cluster(const LaunchGraph& graph, NodeId node) {
  const Node& described = graph.nodes[node];
  Cluster cluster{.chains = {{node}}, .title = described.name};
  if (described.barrier)
    cluster.remarks.push_back({.kind = Remark::Kind::keeps_place, .refusal = described.barrier});
  if (described.frozen && (!described.barrier || described.frozen->reason != described.barrier->reason))
    cluster.remarks.push_back({.kind = Remark::Kind::not_rewritten, .refusal = described.frozen});
  return cluster;
}

void settle(Schedule& schedule, const LaunchGraph& graph,
            const std::function<std::optional<ir::Refusal>(const Cluster&)>& check) {
  std::vector<Cluster> clusters;
  for (Cluster& cluster : schedule.clusters) {
    const std::optional<ir::Refusal> refusal = cluster.kernel ? check(cluster) : std::nullopt;
    if (!refusal) {
      clusters.push_back(std::move(cluster));
      continue;
    }
    for (const NodeId node : cluster.nodes())
      clusters.emplace_back(plain_cluster(graph, node))
          .remarks.push_back({.kind = Remark::Kind::not_rewritten, .refusal = refusal});
  }
  schedule.clusters = std::move(clusters);
  connect(schedule, graph);
}

}  // namespace ptxbind::opt
