#include "opt/clustering.hpp"

#include <algorithm>

#include "ir/analysis/preconditions.hpp"
#include "ir/passes/prepare.hpp"
#include "ir/passes/stacking.hpp"
#include "opt/packing.hpp"

namespace ptxbind::opt {
namespace {

using Chain = std::vector<NodeId>;

constexpr std::size_t lookahead = 16;

ir::Refusal varying_grids() {
  return {"its grid changes from one submit to the next", ir::Obstacle::launch_shape};
}

std::size_t size_of(const Cluster& cluster) { return cluster.nodes().size(); }

class Clusterer {
 public:
  Clusterer(const LaunchGraph& graph, const Gpu& gpu, ir::StageCache& cache)
      : graph_(graph), nodes_(graph.nodes), gpu_(gpu), cache_(cache), placed_(nodes_.size()) {}

  std::vector<Cluster> run(const Strategy& strategy) {
    std::vector<Cluster> clusters;
    for (NodeId first = 0; first < placed_.size();) {
      if (placed_[first]) {
        ++first;
        continue;
      }
      const bool joins = strategy.fuse && strategy.reach > Reach::one_shape;
      NodeId seed = strategy.merge ? choose_seed(first) : first;
      if (joins) seed = small_node_before(seed);
      Cluster best{.chains = {{seed}}};
      if (strategy.fuse && nodes_[seed].is_rewritable()) best = fuse_from(seed, strategy.reach);
      if (strategy.merge && nodes_[seed].is_rewritable()) {
        Cluster merged = merge_from(seed, joins);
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
    const auto is_follower = [&](NodeId earlier) { return std::ranges::binary_search(followers, earlier); };
    // A launch of the same shape may be fused along with both.
    const auto is_obstacle = [&](NodeId earlier) {
      return !placed_[earlier] && (!nodes_[earlier].has_shape_of(waiting) || !fusable(earlier));
    };
    for (NodeId next = node + 1; waiting.is_rewritable() && next < end_of_lookahead(node); ++next) {
      const Node& later = nodes_[next];
      if (std::ranges::any_of(later.after, is_follower)) {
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

  /// A small launch that is ready goes ahead of a large one, whose chain it might otherwise cut in two.
  NodeId small_node_before(NodeId seed) const {
    for (NodeId node = seed; is_large(nodes_[seed], gpu_) && node < end_of_lookahead(seed); ++node) {
      if (!nodes_[node].is_call && !is_large(nodes_[node], gpu_) && is_ready(node)) return node;
    }
    return seed;
  }

  /// Why a node can be part of no chain, whatever its kernel does.
  std::optional<ir::Refusal> refuse_chains(NodeId id) const {
    const Node& node = nodes_[id];
    if (node.is_call) return ir::Refusal{"it is another library's call"};
    if (node.frozen || node.barrier) return node.frozen ? node.frozen : node.barrier;
    return node.grid_varies ? std::optional(varying_grids()) : std::nullopt;
  }

  ir::Result<const ir::Fusable*> fusable(NodeId node) const {
    if (const auto refusal = refuse_chains(node)) return *refusal;
    return ir::attempt([&] { return &cache_.fusable(stage_of(nodes_[node])); });
  }

  /// Offers each node that could come next to `add`, which says why it will not take it.
  template <class Add>
  Cluster grow(NodeId seed, const Add& add) const {
    Cluster cluster{.chains = {{seed}}};
    Chain& chain = cluster.chains.front();
    for (NodeId next = seed + 1; next < placed_.size() && chain.size() < most_launches_in_a_cluster; ++next) {
      if (nodes_[next].is_call || !is_ready(next, chain)) continue;
      const std::optional<ir::Refusal> refusal = add(chain, next);
      if (!refusal) {
        chain.push_back(next);
      } else if (cluster.remarks.empty()) {
        cluster.remarks.push_back(
            {.kind = Remark::Kind::not_fused, .subject = nodes_[next].name, .refusal = refusal});
      }
    }
    return cluster;
  }

  Cluster fuse_in_one_shape(NodeId seed) const {
    ir::Fusion fusion;
    const auto add = [&](const Chain& /*chain*/, NodeId node) -> std::optional<ir::Refusal> {
      if (nodes_[node].grid_varies) return varying_grids();
      if (!nodes_[node].has_shape_of(nodes_[seed]))
        return ir::Refusal{"its grid, block or shared memory differs", ir::Obstacle::launch_shape};
      const auto own = fusable(node);
      return own ? fusion.add(stage_of(nodes_[node]), **own) : own.refusal();
    };
    if (const auto refusal = add({}, seed))
      return {.chains = {{seed}}, .remarks = {{.kind = Remark::Kind::not_fused, .refusal = refusal}}};
    return grow(seed, add);
  }

  std::optional<ir::Refusal> refuse_joining(Chain chain, NodeId next,
                                            const std::vector<std::string>& passes) const {
    if (auto refusal = refuse_chains(next)) return refusal;
    chain.push_back(next);
    const auto prepared = ir::prepare({.chains = stages_of(graph_, {chain})}, passes, cache_);
    return prepared ? std::nullopt : std::optional(prepared.refusal());
  }

  bool follows(NodeId node, const Chain& chain) const {
    return std::ranges::find_first_of(chain, nodes_[node].after) != chain.end();
  }

  Cluster fuse_in_any_shape(NodeId seed, const std::vector<std::string>& passes) const {
    std::size_t refusals = 0;  // Each answer takes time in proportion to the chain.
    return grow(seed, [&](const Chain& chain, NodeId next) -> std::optional<ir::Refusal> {
      if (const auto own = fusable(next); !own) return own.refusal();
      if (refusals >= lookahead ||
          (!follows(next, chain) && is_large(nodes_[next], gpu_) != is_large(nodes_[seed], gpu_)))
        return ir::Refusal{"they share no values, and would gain nothing"};
      std::optional<ir::Refusal> refusal = refuse_joining(chain, next, passes);
      refusals += refusal ? 1 : 0;
      return refusal;
    });
  }

  /// Whether the first node to need this part of a chain could be fused with it, once that node is ready.
  bool has_reader_to_join(const Chain& part) const {
    for (NodeId next = part.back() + 1; next < placed_.size(); ++next) {
      if (follows(next, part)) return fusable(next) && !refuse_joining(part, next, {"flatten"});
    }
    return false;
  }

  /// Whether the node uses a buffer that the earlier ones write, so that registers could take its place.
  bool takes_from(NodeId node, const Chain& earlier) const {
    const auto is_written = [&](const Pointer& used) {
      const auto writes_it = [&](const Pointer& other) {
        return other.is_used() && other.access.writes && other.binding.buffer == used.binding.buffer;
      };
      return used.is_used() && std::ranges::any_of(earlier, [&](NodeId id) {
               return std::ranges::any_of(nodes_[id].pointers, writes_it);
             });
    };
    return std::ranges::any_of(nodes_[node].pointers, is_written);
  }

  /// A long kernel takes many registers, which leaves too few threads for a large launch that only streams.
  bool would_slow_each_other(const Chain& one, const Chain& other) const {
    constexpr std::size_t long_kernel = 400;
    const auto is_long = [&](NodeId node) { return (*fusable(node))->length > long_kernel; };
    return is_large(nodes_[one.front()], gpu_) &&
           std::ranges::any_of(one, is_long) != std::ranges::any_of(other, is_long);
  }

  /// Takes out what gains nothing from the first node's company, if it can stay in registers in a later
  /// chain: the fill before a sum, for example.
  void leave_to_readers(Chain& chain) const {
    const Chains parts = parts_of(chain, &Clusterer::takes_from);
    std::for_each(parts.rbegin(), parts.rend() - 1, [&](const Chain& part) {
      const auto is_in_part = [&](NodeId node) { return std::ranges::binary_search(part, node); };
      const auto needs_part = [&](NodeId node) { return !is_in_part(node) && follows(node, part); };
      if (std::ranges::none_of(chain, needs_part) &&
          (has_reader_to_join(part) || would_slow_each_other(parts.front(), part)))
        std::erase_if(chain, is_in_part);
    });
  }

  /// Ends the chain with a launch that reads it and whose threads work together, if there is one.
  void add_reduction(Cluster& cluster) const {
    Chain& chain = cluster.chains.front();
    for (NodeId next = chain.front() + 1; next < end_of_lookahead(chain.back()); ++next) {
      if (refuse_chains(next) || !is_ready(next, chain) || !follows(next, chain) ||
          ir::has_lone_threads(*nodes_[next].facts->program)) {
        continue;
      }
      const std::optional<ir::Refusal> refusal = refuse_joining(chain, next, {"reduction"});
      std::erase_if(cluster.remarks,
                    [&](const Remark& remark) { return remark.subject == nodes_[next].name; });
      if (!refusal) return chain.push_back(next);
      cluster.remarks.push_back(
          {.kind = Remark::Kind::not_fused, .subject = nodes_[next].name, .refusal = refusal});
    }
  }

  /// A launch of another shape may keep later ones out, so each reach gets its own try.
  Cluster fuse_from(NodeId seed, Reach reach) const {
    Cluster best = fuse_in_one_shape(seed);
    if (reach == Reach::one_shape || !fusable(seed)) return best;
    const auto try_with = [&](const std::vector<std::string>& passes) {
      if (best.remarks.empty()) return;  // Nothing was refused.
      Cluster other = fuse_in_any_shape(seed, passes);
      if (size_of(other) > size_of(best) || other.chains == best.chains) best = std::move(other);
    };
    try_with({"flatten"});
    if (reach >= Reach::stencils) try_with({"flatten", "stencil"});
    leave_to_readers(best.chains.front());
    if (reach >= Reach::reductions) add_reduction(best);
    return best;
  }

  /// With `joins`, a later launch is left to a reader that it can be fused with.
  Cluster merge_from(NodeId seed, bool joins) const {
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
          node.shared_bytes != first.shared_bytes || !is_ready(next) ||
          (joins && fusable(next) && has_reader_to_join({next}))) {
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

  /// The parts of a chain between which no node is so linked to earlier ones,
  /// in the order of their first nodes.
  Chains parts_of(const Chain& chain, bool (Clusterer::*is_linked)(NodeId, const Chain&) const) const {
    std::vector<Chain> parts;
    for (const NodeId node : chain) {
      Chain joined{node};
      std::erase_if(parts, [&](const Chain& part) {
        const bool is_needed = (this->*is_linked)(node, part);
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
    std::vector<Chain> parts = parts_of(cluster.chains.front(), &Clusterer::follows);
    const auto is_alike = [&](NodeId one, NodeId other) {
      return nodes_[one].facts == nodes_[other].facts && nodes_[one].constants == nodes_[other].constants;
    };
    const auto is_like_first = [&](const Chain& part) {
      return std::ranges::equal(part, parts.front(), is_alike);
    };
    if (parts.size() < 2 ||
        gains_by_merging(nodes_[cluster.first()].shape, parts.size(), gpu_) == strategy.doubts_merging)
      return;
    const bool can_merge = parts.front().size() > 1 && std::ranges::all_of(parts, is_like_first);
    if (can_merge || (strategy.reach > Reach::one_shape && can_pack(cluster, parts)))
      cluster.chains = std::move(parts);
  }

  bool can_pack(const Cluster& cluster, const Chains& parts) const {
    const auto is_light = [&](NodeId node) { return fusable(node) && !is_large(nodes_[node], gpu_); };
    return std::ranges::all_of(cluster.nodes(), is_light) &&
           !ir::refuse_packing(stages_of(graph_, parts), cache_);
  }

  const LaunchGraph& graph_;
  const std::vector<Node>& nodes_;
  const Gpu& gpu_;
  ir::StageCache& cache_;
  std::vector<bool> placed_;
};

}  // namespace

std::vector<Cluster> form_clusters(const LaunchGraph& graph, const Strategy& strategy, const Gpu& gpu,
                                   ir::StageCache& cache) {
  std::vector<Cluster> clusters = Clusterer(graph, gpu, cache).run(strategy);
  if (!strategy.merge || strategy.reach == Reach::one_shape) return clusters;
  return pack_clusters(std::move(clusters), graph, gpu, cache);
}

}  // namespace ptxbind::opt
