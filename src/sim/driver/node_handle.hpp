// A node's handle is its graph's handle and its position there.
#pragma once

#include "sim/driver/entry.hpp"

namespace ptxbind::sim {

inline constexpr int index_bits = 24;

inline cuda::GraphNode node_handle(cuda::Graph graph, std::size_t index) {
  return reinterpret_cast<cuda::GraphNode>(reinterpret_cast<std::uintptr_t>(graph) << index_bits | index);
}

/// The position of a node of `graph` in `dag`, which is that graph's or an executable's copy of it.
inline std::size_t index_of(cuda::GraphNode node, cuda::Graph graph, const Dag& dag) {
  const std::size_t index =
      reinterpret_cast<std::uintptr_t>(node) - reinterpret_cast<std::uintptr_t>(node_handle(graph, 0));
  if (index >= dag.nodes.size()) refuse(Status::invalid_value, "the node is not in the graph");
  return index;
}

inline cuda::Graph graph_of(cuda::GraphNode node) {
  return reinterpret_cast<cuda::Graph>(reinterpret_cast<std::uintptr_t>(node) >> index_bits);
}

}  // namespace ptxbind::sim
