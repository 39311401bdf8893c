#include "batch/captured_work.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "driver/api.hpp"

namespace ptxbind::detail {
namespace {

using driver::api;

template <class... Values>
void append(std::string& bytes, const Values&... values) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is compared as its bits
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof(Values)), ...);
}

template <class Query>
std::vector<cuda::GraphNode> list_nodes(const Query& query, cuda::Graph graph) {
  std::size_t count = 0;
  query(graph, nullptr, &count);
  std::vector<cuda::GraphNode> nodes(count);
  if (count != 0) query(graph, nodes.data(), &count);
  return nodes;
}

void add_kernel(CapturedWork& work, cuda::GraphNode node) {
  cuda::KernelNode kernel{};
  api().cuGraphKernelNodeGetParams(node, &kernel);
  append(work.contents, kernel.function, kernel.grid, kernel.block, kernel.shared_bytes);
  std::size_t offset = 0;
  std::size_t bytes = 0;
  for (std::size_t i = 0;; ++i) {
    const cuda::Status status = api().cuFuncGetParamInfo.attempt(kernel.function, i, &offset, &bytes);
    if (status == cuda::Status::invalid_value) return;  // There is no other way to count the parameters.
    if (status != cuda::Status::success || kernel.parameters == nullptr) break;
    work.contents.append(static_cast<const char*>(kernel.parameters[i]), bytes);
  }
  work.refusal = "launches a kernel whose arguments cannot be read";
}

/// 0 where nothing is allocated.
unsigned long long allocation_id(cuda::Address address) {
  unsigned long long id = 0;
  return api().cuPointerGetAttribute.attempt(&id, cuda::pointer_buffer_id, address) == cuda::Status::success
             ? id
             : 0;
}

void add_copy(CapturedWork& work, cuda::GraphNode node) {
  cuda::CopyNode copy{};
  api().cuGraphMemcpyNodeGetParams(node, &copy);
  append(work.contents, copy.extent);
  for (const cuda::CopyNode::End& end : {copy.from, copy.to}) {
    append(work.contents, end.position, end.memory_type, end.host, end.device, end.array, end.pitch,
           end.height);
    const bool is_host = end.memory_type == cuda::memory_host;
    const bool is_known = work.memory.add(is_host ? reinterpret_cast<cuda::Address>(end.host) : end.device);
    // A graph keeps the address of pageable memory, where a plain copy takes the bytes at once.
    if (!is_known && (is_host || end.memory_type == cuda::memory_unified)) work.can_run_once = false;
  }
  if (!work.can_run_once) work.refusal = "copies host memory that is not pinned";
}

void add_node(CapturedWork& work, cuda::GraphNode node) {
  int type = 0;
  api().cuGraphNodeGetType(node, &type);
  append(work.contents, type);
  if (type == cuda::node_kernel) {
    add_kernel(work, node);
  } else if (type == cuda::node_copy) {
    add_copy(work, node);
  } else if (type == cuda::node_fill) {
    cuda::FillNode fill{};
    api().cuGraphMemsetNodeGetParams(node, &fill);
    append(work.contents, fill);
    work.memory.add(fill.to);
  } else if (type == cuda::node_allocate || type == cuda::node_free) {
    work.refusal = "allocates memory (give the library a workspace, as cublasSetWorkspace does)";
  } else if (type != cuda::node_empty) {
    work.refusal = "queues work other than kernels, copies and fills";
  }
}

void add_edges(CapturedWork& work, cuda::Graph graph, const std::vector<cuda::GraphNode>& nodes) {
  std::size_t count = 0;
  api().cuGraphGetEdges(graph, nullptr, nullptr, nullptr, &count);
  if (count == 0) return;
  std::vector<cuda::GraphNode> from(count);
  std::vector<cuda::GraphNode> to(count);
  std::vector<cuda::GraphEdge> kinds(count);
  api().cuGraphGetEdges(graph, from.data(), to.data(), kinds.data(), &count);
  std::map<cuda::GraphNode, std::size_t> position;
  for (std::size_t i = 0; i < nodes.size(); ++i) position[nodes[i]] = i;
  std::set<std::array<std::size_t, 2>> edges;
  for (std::size_t i = 0; i < count; ++i) {
    edges.insert({position[from[i]], position[to[i]]});
    work.overlaps_its_kernels = work.overlaps_its_kernels || kinds[i].type != 0 || kinds[i].from_port != 0;
  }
  for (const auto& edge : edges) append(work.contents, edge);
}

}  // namespace

bool CapturedMemory::add(cuda::Address address) {
  const unsigned long long id = allocation_id(address);
  if (id != 0 && std::ranges::count(ids_, id, &decltype(ids_)::value_type::second) == 0)
    ids_.emplace_back(address, id);
  return id != 0;
}

bool CapturedMemory::has_been_freed() const {
  return std::ranges::any_of(ids_,
                             [](const auto& known) { return allocation_id(known.first) != known.second; });
}

CapturedWork examine_capture(cuda::Graph graph) {
  const std::vector<cuda::GraphNode> nodes = list_nodes(api().cuGraphGetNodes, graph);
  CapturedWork work{.nodes = nodes.size()};
  if (nodes.empty()) work.refusal = "queues nothing on the stream that it is given";
  for (const cuda::GraphNode node : nodes) add_node(work, node);
  add_edges(work, graph, nodes);
  return work;
}

std::vector<cuda::GraphNode> roots_of(cuda::Graph graph) {
  return list_nodes(api().cuGraphGetRootNodes, graph);
}

}  // namespace ptxbind::detail
