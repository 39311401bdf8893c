#include "opt/liveness.hpp"

#include <algorithm>
#include <map>

#include "opt/schedule.hpp"

namespace ptxbind::opt {
namespace {

/// One of a node's pointers.
struct Store {
  NodeId node;
  std::size_t pointer;
};

/// Whether `later` stores every byte that the store may, whatever its data.
bool overwrites(const Node& later, const LaunchGraph& graph, const Store& store, ir::StageCache& cache) {
  const Node& earlier = graph.nodes[store.node];
  if (!later.is_rewritable() || later.grid_varies || earlier.grid_varies) return false;
  const ir::Result<bool> covers = ir::attempt([&] {
    const std::optional<ir::ByteRange> span = cache.access_sets(stage_of(earlier))[store.pointer].span();
    cache.fusable(stage_of(later));  // It refuses a callee that may end the thread before the store.
    const ir::Numbering& numbering = cache.numbering(stage_of(later));
    for (std::size_t i = 0; span && i < later.pointers.size(); ++i) {
      const std::optional<ir::ByteRange>& covered = numbering.pointers[i].covered;
      if (covered && later.pointers[i].binding.identity == earlier.pointers[store.pointer].binding.identity &&
          covered->first <= span->first && span->second <= covered->second) {
        return true;
      }
    }
    return false;
  });
  return covers && *covers;
}

bool is_dead(const Store& store, const LaunchGraph& graph, const std::vector<NodeId>& own,
             ir::StageCache& cache) {
  const Pointer& stored = graph.nodes[store.node].pointers[store.pointer];
  bool is_freed = stored.is_dead_after;
  for (NodeId id = store.node + 1; id < graph.nodes.size(); ++id) {
    const Node& later = graph.nodes[id];
    if (later.barrier) return false;
    const bool is_own = std::ranges::binary_search(own, id);
    bool is_written = false;
    for (const Pointer& pointer : later.pointers) {
      if (!pointer.is_used() || pointer.binding.buffer != stored.binding.buffer) continue;
      if (pointer.access.reads && !is_own) return false;
      is_written = is_written || pointer.access.writes;
      is_freed = is_freed && pointer.is_dead_after;
    }
    if (is_written && !is_own && overwrites(later, graph, store, cache)) return true;
  }
  return is_freed;
}

/// For each buffer that these nodes write.
std::map<std::uint32_t, bool> find_dead_buffers(const LaunchGraph& graph, const std::vector<NodeId>& nodes,
                                                ir::StageCache& cache) {
  std::map<std::uint32_t, bool> are_dead;
  for (const NodeId id : nodes) {
    const Node& node = graph.nodes[id];
    if (node.barrier) return {};
    for (std::size_t i = 0; i < node.pointers.size(); ++i) {
      if (!node.pointers[i].is_used() || !node.pointers[i].access.writes) continue;
      bool& all_are = are_dead.try_emplace(node.pointers[i].binding.buffer, true).first->second;
      all_are = all_are && is_dead({id, i}, graph, nodes, cache);
    }
  }
  return are_dead;
}

}  // namespace

std::vector<ir::Chain> stages_with_dead_stores(const LaunchGraph& graph, const Chains& chains,
                                               ir::StageCache& cache) {
  std::map<std::uint32_t, bool> is_dead = find_dead_buffers(graph, Cluster{chains}.nodes(), cache);
  std::vector<ir::Chain> all = stages_of(graph, chains);
  for (ir::Chain& chain : all) {
    for (ir::Stage& stage : chain) {
      for (ir::Binding& pointer : stage.pointers)
        pointer.is_dead = !pointer.is_null && is_dead[pointer.buffer];
    }
  }
  return all;
}

std::vector<std::uint32_t> tags_of_dead_pointers(const std::vector<ir::Chain>& chains) {
  std::vector<std::uint32_t> tags;
  for (const ir::Chain& chain : chains) {
    for (const ir::Stage& stage : chain) {
      for (const ir::Binding& pointer : stage.pointers) {
        if (pointer.is_dead) tags.push_back(pointer.tag);
      }
    }
  }
  return tags;
}

}  // namespace ptxbind::opt
