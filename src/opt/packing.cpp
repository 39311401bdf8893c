#include "opt/packing.hpp"

#include <algorithm>

#include "ir/passes/prepare.hpp"

namespace ptxbind::opt {
namespace {

constexpr std::size_t clusters_to_look_through = 16;

class Packer {
 public:
  Packer(const LaunchGraph& graph, const Gpu& gpu, ir::StageCache& cache)
      : graph_(graph), gpu_(gpu), cache_(cache), is_placed_(graph.nodes.size()) {}

  std::vector<Cluster> run(std::vector<Cluster> clusters) {
    std::vector<Cluster> packs;
    for (std::size_t first = 0; first < clusters.size(); ++first) {
      if (is_placed_[clusters[first].first()]) continue;
      Cluster& pack = packs.emplace_back(std::move(clusters[first]));
      place(pack);
      if (!is_worth_packing(pack)) continue;
      for (std::size_t next = first + 1; next < std::min(first + clusters_to_look_through, clusters.size());
           ++next) {
        if (is_ready(clusters[next]) && is_worth_packing(clusters[next])) try_to_add(pack, clusters[next]);
      }
    }
    return packs;
  }

 private:
  void place(const Cluster& cluster) {
    for (const NodeId node : cluster.nodes()) is_placed_[node] = true;
  }

  /// A large launch gains nothing from one launch less, and would get the registers of the hungriest part.
  bool is_worth_packing(const Cluster& cluster) const {
    return std::ranges::all_of(cluster.nodes(), [&](NodeId id) {
      const Node& node = graph_.nodes[id];
      return node.is_rewritable() && !node.barrier && !node.grid_varies && !is_large(node, gpu_);
    });
  }

  /// The nodes of the open pack count as placed: an order among whole buffers may be none among their bytes.
  bool is_ready(const Cluster& cluster) const {
    const std::vector<NodeId> own = cluster.nodes();
    return std::ranges::all_of(own, [&](NodeId node) {
      return !is_placed_[node] && std::ranges::all_of(graph_.nodes[node].after, [&](NodeId earlier) {
        return is_placed_[earlier] || std::ranges::binary_search(own, earlier);
      });
    });
  }

  void try_to_add(Cluster& pack, const Cluster& next) {
    if (pack.nodes().size() + next.nodes().size() > most_launches_in_a_cluster) return;
    Chains chains = pack.chains;
    chains.insert(chains.end(), next.chains.begin(), next.chains.end());
    if (const auto refusal = ir::refuse_packing(stages_of(graph_, chains), cache_)) {
      // That a launch needs the one before is no news.
      if (refusal->kind != ir::Obstacle::shared_element && refusal->kind != ir::Obstacle::overlap &&
          std::ranges::count(pack.remarks, Remark::Kind::not_merged, &Remark::kind) == 0) {
        pack.remarks.push_back({.kind = Remark::Kind::not_merged,
                                .subject = graph_.nodes[next.first()].name,
                                .refusal = refusal});
      }
      return;
    }
    pack.chains = std::move(chains);
    pack.remarks.insert(pack.remarks.end(), next.remarks.begin(), next.remarks.end());
    std::erase_if(pack.remarks, [&](const Remark& remark) {
      return std::ranges::any_of(next.nodes(),
                                 [&](NodeId node) { return graph_.nodes[node].name == remark.subject; });
    });
    place(next);
  }

  const LaunchGraph& graph_;
  const Gpu& gpu_;
  ir::StageCache& cache_;
  std::vector<bool> is_placed_;
};

}  // namespace

std::vector<Cluster> pack_clusters(std::vector<Cluster> clusters, const LaunchGraph& graph, const Gpu& gpu,
                                   ir::StageCache& cache) {
  return Packer(graph, gpu, cache).run(std::move(clusters));
}

}  // namespace ptxbind::opt
