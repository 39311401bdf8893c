// Reading a graph back.
#include <algorithm>

#include "sim/driver/entry.hpp"
#include "sim/driver/node_handle.hpp"

namespace ptxbind::sim {
namespace {

const Work& work_of(Driver& driver, cuda::GraphNode node) {
  const Dag& dag = driver.graphs[graph_of(node)].dag;
  return *dag.nodes[index_of(node, graph_of(node), dag)].work;
}

template <class What>
const What& work_as(Driver& driver, cuda::GraphNode node) {
  const What* work = std::get_if<What>(&work_of(driver, node).what);
  if (work == nullptr) refuse(Status::invalid_value, "the node is of another kind");
  return *work;
}

/// With no array it gives the count. Otherwise it fills the array's `capacity`, and gives how many are real.
template <class T>
std::size_t fill_array(const std::vector<T>& values, T* array, std::size_t capacity) {
  for (std::size_t i = 0; array != nullptr && i < capacity; ++i)
    array[i] = i < values.size() ? values[i] : T{};
  return array != nullptr ? std::min(capacity, values.size()) : values.size();
}

void list_nodes(const Dag& dag, cuda::Graph graph, bool only_roots, cuda::GraphNode* nodes,
                std::size_t& count) {
  std::vector<cuda::GraphNode> found;
  for (std::size_t i = 0; i < dag.nodes.size(); ++i) {
    if (!only_roots || dag.nodes[i].after.empty()) found.push_back(node_handle(graph, i));
  }
  count = fill_array(found, nodes, count);
}

cuda::CopyNode::End copy_end(Address address) {
  cuda::CopyNode::End end{};
  end.memory_type = cuda::memory_unified;
  end.device = address;
  return end;
}

}  // namespace

extern "C" {

Status cuGraphGetNodes(cuda::Graph graph, cuda::GraphNode* nodes, std::size_t* count) {
  return serve(Call::cuGraphGetNodes, [&](Driver& driver) {
    list_nodes(driver.graphs[graph].dag, graph, false, nodes, required(count));
  });
}

Status cuGraphGetRootNodes(cuda::Graph graph, cuda::GraphNode* nodes, std::size_t* count) {
  return serve(Call::cuGraphGetRootNodes, [&](Driver& driver) {
    list_nodes(driver.graphs[graph].dag, graph, true, nodes, required(count));
  });
}

Status cuGraphGetEdges_v2(cuda::Graph graph, cuda::GraphNode* from, cuda::GraphNode* to,
                          cuda::GraphEdge* edges, std::size_t* count) {
  return serve(Call::cuGraphGetEdges, [&](Driver& driver) {
    const Dag& dag = driver.graphs[graph].dag;
    std::vector<cuda::GraphNode> sources;
    std::vector<cuda::GraphNode> targets;
    std::vector<cuda::GraphEdge> kinds;
    for (std::size_t i = 0; i < dag.nodes.size(); ++i) {
      for (const std::size_t earlier : dag.nodes[i].after) {
        sources.push_back(node_handle(graph, earlier));
        targets.push_back(node_handle(graph, i));
        kinds.emplace_back();
        if (std::ranges::count(dag.nodes[i].overlaps, earlier) != 0)
          kinds.back() = {.from_port = cuda::edge_dependent_port, .type = cuda::edge_dependent_type};
      }
    }
    fill_array(kinds, edges, required(count));
    fill_array(targets, to, *count);
    *count = fill_array(sources, from, *count);
  });
}

Status cuGraphNodeGetType(cuda::GraphNode node, int* type) {
  return serve(Call::cuGraphNodeGetType, [&](Driver& driver) {
    const auto& what = work_of(driver, node).what;
    required(type) = std::holds_alternative<KernelRun>(what) ? cuda::node_kernel
                     : std::holds_alternative<Dag>(what)     ? cuda::node_child_graph
                     : std::holds_alternative<Copy>(what)    ? cuda::node_copy
                                                             : cuda::node_fill;
  });
}

Status cuGraphKernelNodeGetParams(cuda::GraphNode node, cuda::KernelNode* parameters) {
  return serve(Call::cuGraphKernelNodeGetParams, [&](Driver& driver) {
    const auto& run = work_as<KernelRun>(driver, node);
    const Launch& launch = run.launch;
    if (run.argument_pointers.empty()) {
      for (const Parameter& parameter : launch.program->parameters)
        run.argument_pointers.push_back(const_cast<std::byte*>(launch.arguments.data()) + parameter.offset);
    }
    required(parameters) = {run.function,
                            {launch.grid[0], launch.grid[1], launch.grid[2]},
                            {launch.block[0], launch.block[1], launch.block[2]},
                            static_cast<unsigned>(launch.dynamic_shared_bytes),
                            run.argument_pointers.data(),
                            nullptr};
  });
}

Status cuGraphMemcpyNodeGetParams(cuda::GraphNode node, cuda::CopyNode* parameters) {
  return serve(Call::cuGraphMemcpyNodeGetParams, [&](Driver& driver) {
    const auto& copy = work_as<Copy>(driver, node);
    required(parameters) = {copy_end(copy.from.address), copy_end(copy.to.address), {copy.bytes, 1, 1}};
  });
}

Status cuGraphMemsetNodeGetParams(cuda::GraphNode node, cuda::FillNode* parameters) {
  return serve(Call::cuGraphMemsetNodeGetParams, [&](Driver& driver) {
    const auto& fill = work_as<Fill>(driver, node);
    required(parameters) = {fill.to,    0, fill.pattern, static_cast<unsigned>(fill.pattern_bytes),
                            fill.count, 1};
  });
}
}

}  // namespace ptxbind::sim
