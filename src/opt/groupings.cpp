#include "opt/groupings.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace ptxbind::opt {
namespace {

/// A set of nodes that have been done, and the cheapest known way there.
struct State {
  float cost = std::numeric_limits<float>::infinity();
  const State* before = nullptr;
  const Cluster* last = nullptr;
};

struct Edge {
  std::size_t nodes_done;  ///< before it
  const State* from;
  State* to;
  const Cluster* cluster;
};

}  // namespace

std::vector<const Cluster*> cheapest_clusters(std::span<const Schedule> groupings,
                                              const std::function<float(const Cluster&)>& cost_of) {
  std::size_t nodes = 0;
  for (const Cluster& cluster : groupings.front().clusters) nodes += cluster.nodes().size();
  std::map<std::vector<bool>, State> states{{std::vector(nodes, false), {.cost = 0}}};
  std::vector<Edge> edges;
  for (const Schedule& grouping : groupings) {
    std::vector<bool> done(nodes);
    std::size_t count = 0;
    for (const Cluster& cluster : grouping.clusters) {
      const State* from = &states[done];
      const std::vector<NodeId> own = cluster.nodes();
      for (const NodeId node : own) done[node] = true;
      edges.push_back({count, from, &states[done], &cluster});
      count += own.size();
    }
  }
  std::ranges::stable_sort(edges, {}, &Edge::nodes_done);
  for (const Edge& edge : edges) {
    const float cost = edge.from->cost + cost_of(*edge.cluster);
    if (edge.to->last == nullptr || cost < edge.to->cost) *edge.to = {cost, edge.from, edge.cluster};
  }
  std::vector<const Cluster*> clusters;
  for (const State* state = &states[std::vector(nodes, true)]; state->last != nullptr; state = state->before)
    clusters.push_back(state->last);
  std::ranges::reverse(clusters);
  return clusters;
}

}  // namespace ptxbind::opt
