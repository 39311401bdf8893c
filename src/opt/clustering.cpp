#include "opt/clustering.hpp"

#include <algorithm>

#include "ir/passes/stacking.hpp"

namespace ptxbind::opt {
namespace {

using Chain = std::vector<NodeId>;

constexpr std::size_t lookahead = 16;

ir::Refusal varying_grids() {
  return {"its grid changes from one submit to the next", ir::Obstacle::launch_shape};
}

std::size_t size_of(const Cluster& cluster) { return cluster.chains.size() * cluster.chains.front().size(); }

class Clusterer {
 public:
  Clusterer(const LaunchGraph& graph, const Gpu& gpu, Fusables& fusables)
      : nodes_(graph.nodes), gpu_(gpu), fusables_(fusables), placed_(nodes_.size()) {}

  std::vector<Cluster> run(const Strategy& strategy) {
    std::vector<Cluster> clusters;
    for (NodeId first = 0; first < placed_.size();) {
      if (placed_[first]) {
        ++first;
        continue;
      }
      const NodeId seed = strategy.merge ? choose_seed(first) : first;
      Cluster best{.chains = {{seed}}};
      if (strategy.fuse && nodes_[seed].is_rewritable()) best = fuse_from(seed);
      if (strategy.merge && nodes_[seed].is_rewritable()) {
        Cluster merged = merge_from(seed);
        best.remarks.insert(best.remarks.end(), merged.remarks.begin(), merged.remarks.end());
        if (size_of(merged) > size_of(best)) {
          best = {.chains = std::move(merged.chains), .remarks = std::move(best.remarks)};
        } else {
          merge_independent_parts(best, strategy);
        }
      }
      for (const NodeId node : best.nodes()) placed_[node] = true;
      clusters.push_back(std::move(best));
    }
    return clusters;
  }

 private:
  bool is_ready(NodeId node, const Chain& within = {}) const {
    return !placed_[node] && std::ranges::all_of(nodes_[node].after, [&](NodeId earlier) {
      return placed_[earlier] || std::ranges::binary_search(within, earlier);
    });
  }

  NodeId end_of_lookahead(NodeId from) const { return std::min(from + lookahead, placed_.size()); }

  /// Whether a later launch of the same kernel could join this one, once other work is out of its way.
  bool has_partner_to_wait_for(NodeId node) const {
    const Node& waiting = nodes_[node];
    Chain followers{node};
    const auto follows = [&](NodeId earlier) { return std::ranges::binary_search(followers, earlier); };
    // A launch of the same shape may be fused along with both.
    const auto is_obstacle = [&](NodeId earlier) {
      return !placed_[earlier] && (!nodes_[earlier].has_shape_of(waiting) || !fusables_[earlier]);
    };
    for (NodeId next = node + 1; waiting.is_rewritable() && next < end_of_lookahead(node); ++next) {
      const Node& later = nodes_[next];
      if (std::ranges::any_of(later.after, follows)) {
        followers.push_back(next);
      } else if (!placed_[next] && later.kernel == waiting.kernel && later.has_shape_of(waiting) &&
                 std::ranges::any_of(later.after, is_obstacle)) {
        return true;
      }
    }
    return false;
  }

  /// The first node that gains nothing by waiting, which keeps close to the program's order.
  NodeId choose_seed(NodeId first) const {
    for (NodeId node = first; node < end_of_lookahead(first); ++node) {
      if (is_ready(node) && !has_partner_to_wait_for(node)) return node;
    }
    return first;
  }

  Cluster fuse_from(NodeId seed) {
    Cluster cluster{.chains = {{seed}}};
    Chain& chain = cluster.chains.front();
    ir::Fusion fusion;
    const auto add = [&](NodeId node) -> std::optional<ir::Refusal> {
      if (nodes_[node].grid_varies) return varying_grids();
      if (!nodes_[node].has_shape_of(nodes_[seed]))
        return ir::Refusal{"its grid, block or shared memory differs", ir::Obstacle::launch_shape};
      return fusables_[node] ? fusion.add(stage_of(nodes_[node]), *fusables_[node])
                             : fusables_[node].refusal();
    };
    if (const auto refusal = add(seed)) {
      cluster.remarks.push_back({.kind = Remark::Kind::not_fused, .refusal = refusal});
      return cluster;
    }
    for (NodeId next = seed + 1; next < placed_.size() && chain.size() < most_launches_in_a_cluster; ++next) {
      if (nodes_[next].is_call || !is_ready(next, chain)) continue;
      const auto refusal = add(next);
      if (!refusal) {
        chain.push_back(next);
      } else if (cluster.remarks.empty()) {
        cluster.remarks.push_back(
            {.kind = Remark::Kind::not_fused, .subject = nodes_[next].name, .refusal = refusal});
      }
    }
    if (chain.size() > 1) cluster.guards = fusion.guards();
    return cluster;
  }

  Cluster merge_from(NodeId seed) const {
    Cluster cluster{.chains = {{seed}}};
    const Node& first = nodes_[seed];
    // Each launch may also need a row in the table of grids, and the passes add an argument.
    const std::size_t bytes_each =
        ir::argument_layout(*first.facts->program).stride() + sizeof(ir::Extents) + 4;
    const std::size_t most = std::min(most_launches_in_a_cluster, (ir::argument_limit - 8) / bytes_each);
    std::vector<ir::Extents> grids{first.shape.grid};
    for (NodeId next = seed + 1; next < placed_.size() && grids.size() < most; ++next) {
      const Node& node = nodes_[next];
      if (!node.is_rewritable() || node.facts != first.facts || node.shape.block != first.shape.block ||
          node.shared_bytes != first.shared_bytes || !is_ready(next)) {
        continue;
      }
      grids.push_back(node.shape.grid);
      const ir::Result<ir::StackedGrids> stacked =
          first.grid_varies || node.grid_varies ? varying_grids() : ir::stack_grids(grids);
      if (stacked) {
        cluster.chains.push_back({next});
        continue;
      }
      grids.pop_back();
      if (cluster.remarks.empty())
        cluster.remarks.push_back(
            {.kind = Remark::Kind::not_merged, .subject = "a later launch", .refusal = stacked.refusal()});
    }
    return cluster;
  }

  /// The parts of a chain between which there is no dependence.
  std::vector<Chain> independent_parts(const Chain& chain) const {
    std::vector<Chain> parts;
    for (const NodeId node : chain) {
      Chain joined{node};
      std::erase_if(parts, [&](const Chain& part) {
        const bool is_needed = std::ranges::find_first_of(part, nodes_[node].after) != part.end();
        if (is_needed) joined.insert(joined.end(), part.begin(), part.end());
        return is_needed;
      });
      std::ranges::sort(joined);
      parts.push_back(std::move(joined));
    }
    std::ranges::sort(parts);
    return parts;
  }

  /// The same steps for each component of a field can be fused and merged at once.
  void merge_independent_parts(Cluster& cluster, const Strategy& strategy) const {
    std::vector<Chain> parts = independent_parts(cluster.chains.front());
    const auto is_alike = [&](NodeId one, NodeId other) {
      return nodes_[one].facts == nodes_[other].facts && nodes_[one].constants == nodes_[other].constants;
    };
    const auto is_like_first = [&](const Chain& part) {
      return std::ranges::equal(part, parts.front(), is_alike);
    };
    if (parts.size() > 1 && parts.front().size() > 1 && std::ranges::all_of(parts, is_like_first) &&
        gains_by_merging(nodes_[cluster.first()].shape, parts.size(), gpu_) != strategy.doubts_merging) {
      cluster.chains = std::move(parts);
    }
  }

  const std::vector<Node>& nodes_;
  const Gpu& gpu_;
  Fusables& fusables_;
  std::vector<bool> placed_;
};

}  // namespace

const ir::Result<ir::Fusable>& Fusables::operator[](NodeId id) {
  if (const auto found = known_.find(id); found != known_.end()) return found->second;
  const Node& node = graph_.nodes[id];
  const auto examine = [&]() -> ir::Result<ir::Fusable> {
    if (node.is_call) return ir::Refusal{"it is another library's call"};
    if (node.frozen || node.barrier) return node.frozen ? *node.frozen : *node.barrier;
    return ir::as_fusable(stage_of(node));
  };
  return known_.emplace(id, examine()).first->second;
}

std::vector<Cluster> form_clusters(const LaunchGraph& graph, const Strategy& strategy, const Gpu& gpu,
                                   Fusables& fusables) {
  return Clusterer(graph, gpu, fusables).run(strategy);
}

}  // namespace ptxbind::opt
