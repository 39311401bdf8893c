// Graphs.
#include <algorithm>

#include "sim/driver/entry.hpp"
#include "sim/driver/launch_calls.hpp"
#include "sim/driver/node_handle.hpp"

namespace ptxbind::sim {
namespace {

void add_edge(std::vector<std::size_t>& after, std::size_t earlier) {
  if (std::ranges::count(after, earlier) != 0) refuse(Status::invalid_value, "the dependency is given twice");
  after.push_back(earlier);
}

cuda::GraphNode add_node(Driver& driver, cuda::Graph graph, const cuda::GraphNode* after, std::size_t count,
                         SharedWork work) {
  Dag& dag = driver.graphs[graph].dag;
  if (dag.nodes.size() >> index_bits != 0) refuse(Status::out_of_memory, "the graph has too many nodes");
  Dag::Node node{std::move(work), {}};
  for (std::size_t i = 0; i < count; ++i) add_edge(node.after, index_of((&required(after))[i], graph, dag));
  dag.nodes.push_back(std::move(node));
  return node_handle(graph, dag.nodes.size() - 1);
}

template <class What>
bool holds(const SharedWork& work) {
  return std::holds_alternative<What>(work->what);
}

template <class What>
SharedWork& replaceable_work(Driver& driver, cuda::GraphExec handle, cuda::GraphNode node) {
  Executable& executable = driver.executables[handle];
  if (!driver.graphs.contains(executable.source))
    refuse(Status::invalid_value, "the node's graph was destroyed");
  SharedWork& work = executable.dag.nodes[index_of(node, executable.source, executable.dag)].work;
  if (!holds<What>(work)) refuse(Status::invalid_value, "the node is of another kind");
  return work;
}

bool have_same_shape(const Dag& a, const Dag& b) {
  return std::ranges::equal(a.nodes, b.nodes, [](const Dag::Node& x, const Dag::Node& y) {
    return x.after == y.after && x.overlaps == y.overlaps && x.work->what.index() == y.work->what.index() &&
           (!holds<Dag>(x.work) || have_same_shape(std::get<Dag>(x.work->what), std::get<Dag>(y.work->what)));
  });
}

}  // namespace

extern "C" {

Status cuGraphCreate(cuda::Graph* graph, unsigned /*flags*/) {
  return serve(Call::cuGraphCreate, [&](Driver& driver) {
    cuda::Graph& result = required(graph);
    result = driver.graphs.add(Graph{});
  });
}

Status cuGraphDestroy(cuda::Graph graph) {
  return serve(Call::cuGraphDestroy, [&](Driver& driver) { driver.graphs.remove(graph); });
}

Status cuGraphAddKernelNode(cuda::GraphNode* node, cuda::Graph graph, const cuda::GraphNode* after,
                            std::size_t count, const cuda::KernelNode* parameters) {
  return serve(Call::cuGraphAddKernelNode, [&](Driver& driver) {
    cuda::GraphNode& result = required(node);
    result = add_node(driver, graph, after, count, prepare_launch(driver, required(parameters)));
  });
}

Status cuGraphAddChildGraphNode(cuda::GraphNode* node, cuda::Graph graph, const cuda::GraphNode* after,
                                std::size_t count, cuda::Graph child) {
  return serve(Call::cuGraphAddChildGraphNode, [&](Driver& driver) {
    cuda::GraphNode& result = required(node);
    result = add_node(driver, graph, after, count, make_work(driver.graphs[child].dag));
  });
}

Status cuGraphAddDependencies_v2(cuda::Graph graph, const cuda::GraphNode* from, const cuda::GraphNode* to,
                                 const cuda::GraphEdge* edges, std::size_t count) {
  return serve(Call::cuGraphAddDependencies, [&](Driver& driver) {
    Dag& dag = driver.graphs[graph].dag;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t earlier = index_of((&required(from))[i], graph, dag);
      Dag::Node& later = dag.nodes[index_of((&required(to))[i], graph, dag)];
      const bool joins_kernels = holds<KernelRun>(dag.nodes[earlier].work) && holds<KernelRun>(later.work);
      const bool is_programmatic = edges != nullptr && edges[i].type == cuda::edge_dependent_type;
      if (is_programmatic && !joins_kernels)
        refuse(Status::invalid_value, "only two kernels can have a programmatic dependency");
      add_edge(later.after, earlier);
      if (is_programmatic) later.overlaps.push_back(earlier);
    }
  });
}

Status cuUserObjectCreate(cuda::UserObject* object, void* data, void (*destroy)(void*), unsigned references,
                          unsigned /*flags*/) {
  return serve(Call::cuUserObjectCreate, [&](Driver& driver) {
    cuda::UserObject& result = required(object);
    if (destroy == nullptr || references != 1)
      refuse(Status::not_supported, "a user object needs a destructor and one reference");
    result = driver.user_objects.add(std::shared_ptr<void>(data, destroy));
  });
}

Status cuGraphRetainUserObject(cuda::Graph graph, cuda::UserObject object, unsigned /*references*/,
                               unsigned flags) {
  return serve(Call::cuGraphRetainUserObject, [&](Driver& driver) {
    driver.graphs[graph].dag.user_objects.push_back(driver.user_objects[object]);
    if (flags == cuda::user_object_move) driver.user_objects.remove(object);
  });
}

Status cuGraphInstantiateWithFlags(cuda::GraphExec* executable, cuda::Graph graph,
                                   unsigned long long /*flags*/) {
  return serve(Call::cuGraphInstantiateWithFlags, [&](Driver& driver) {
    cuda::GraphExec& result = required(executable);
    const Dag& dag = driver.graphs[graph].dag;
    if (dag.order(driver.random).size() != dag.nodes.size())
      refuse(Status::invalid_value, "the graph has a cycle");
    result = driver.executables.add({.context = &Driver::healthy(), .source = graph, .dag = dag});
  });
}

Status cuGraphExecKernelNodeSetParams(cuda::GraphExec executable, cuda::GraphNode node,
                                      const cuda::KernelNode* parameters) {
  return serve(Call::cuGraphExecKernelNodeSetParams, [&](Driver& driver) {
    SharedWork& work = replaceable_work<KernelRun>(driver, executable, node);
    if (driver.functions[required(parameters).function].context != driver.executables[executable].context)
      refuse(Status::invalid_value, "the kernel and the graph belong to different contexts");
    // The node keeps its launch attributes.
    const Launch& old = std::get<KernelRun>(work->what).launch;
    work = prepare_launch(
        driver, *parameters,
        {old.grid_workspace != 0, old.has_cluster ? std::optional(old.cluster) : std::nullopt});
  });
}

Status cuGraphExecChildGraphNodeSetParams(cuda::GraphExec executable, cuda::GraphNode node,
                                          cuda::Graph child) {
  return serve(Call::cuGraphExecChildGraphNodeSetParams, [&](Driver& driver) {
    SharedWork& work = replaceable_work<Dag>(driver, executable, node);
    const Dag& replacement = driver.graphs[child].dag;
    if (!have_same_shape(std::get<Dag>(work->what), replacement))
      refuse(Status::graph_update_failure, "the new child graph has other nodes or dependencies");
    work = make_work(replacement);
  });
}

Status cuGraphLaunch(cuda::GraphExec executable, cuda::Stream stream) {
  return serve(Call::cuGraphLaunch, [&](Driver& driver) {
    Stream& on = driver.stream(stream);
    Executable& launched = driver.executables[executable];
    driver.scheduler.forbid_capture_of(on);
    driver.scheduler.submit(on, make_work(launched.dag), launched.last_launch);
    launched.last_launch = on.end();
  });
}

Status cuGraphExecDestroy(cuda::GraphExec executable) {
  return serve(Call::cuGraphExecDestroy, [&](Driver& driver) { driver.executables.remove(executable); });
}
}

}  // namespace ptxbind::sim
