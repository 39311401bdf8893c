#include "batch/step_graph.hpp"

#include <algorithm>
#include <cstring>

#include "batch/rewritten.hpp"
#include "dispatch/argument_blocks.hpp"

namespace ptxbind::detail {

using driver::api;

bool StepGraph::Node::update(const Run& run, const Step& step) {
  const ir::Extents& grid = step.grid ? *step.grid : run.notes()[step.notes.front()].shape.grid;
  bool changed = std::exchange(shape.grid, grid) != grid;
  for (const ArgumentCopy& copy : copies) {
    if (std::memcmp(&bytes[copy.to], run.bytes() + copy.from, copy.size) == 0) continue;
    std::memcpy(&bytes[copy.to], run.bytes() + copy.from, copy.size);
    changed = true;
  }
  return changed;
}

cuda::KernelNode StepGraph::Node::parameters() {
  const auto& grid = shape.grid;
  const auto& block = shape.block;
  return {function,
          {grid[0], grid[1], grid[2]},
          {block[0], block[1], block[2]},
          shape.shared_bytes,
          arguments.data(),
          nullptr};
}

void StepGraph::prepare(const Run& run, Context& context, KeyedCalls& calls) {
  if (nodes_.empty()) return build(run, context, calls);
  patch(run, calls);
}

void StepGraph::build(const Run& run, Context& context, KeyedCalls& calls) {
  for (const Step& step : steps_) {
    const Note& note = run.notes()[step.notes.front()];
    Node& node = nodes_.emplace_back();
    node.shape = note.shape;
    if (step.code) {
      node.function = step.code->function();
      node.bytes = step.arguments.initial;
      node.copies = step.arguments.copies;
      point_at(node.bytes.data(), step.arguments.offsets, node.arguments);
    } else {
      node.bytes.resize(note.size);
      if (note.size != 0) node.copies = {{note.offset, 0, note.size}};
      if (note.kernel != nullptr) {
        node.function = note.kernel->function();
        point_at(node.bytes.data(), note.kernel->signature().offsets(), node.arguments);
      }
    }
    node.update(run, step);
  }

  graph_ = OwnedGraph::create(context, api().cuGraphCreate, 0U);
  for (std::size_t i = 0; i < nodes_.size(); ++i) add_to_graph(steps_[i], nodes_[i], run, calls);
  executable_ = OwnedExecutable::create(context, api().cuGraphInstantiateWithFlags, graph_.get(), 0ULL);
}

void StepGraph::add_to_graph(const Step& step, Node& node, const Run& run, KeyedCalls& calls) {
  std::vector<cuda::GraphNode> after;
  bool may_start_early = step.waits_itself;
  for (const std::uint32_t earlier : step.after) {
    if (earlier < first_) continue;
    may_start_early = may_start_early && nodes_[earlier - first_].allows_early_start;
    for (const cuda::GraphNode handle : nodes_[earlier - first_].handles) {
      if (std::ranges::count(after, handle) == 0) after.push_back(handle);
    }
  }
  const Note& note = run.notes()[step.notes.front()];
  if (step.is_inlined) {
    // A kernel that started early may end before the one that it follows.
    node.allows_early_start = !calls.overlaps_its_kernels(run, note);
    node.handles = calls.capture_into(graph_.get(), after, run, note);
    if (!node.handles.empty()) return;
  }
  cuda::GraphNode& handle = node.handles.emplace_back();
  if (node.function == nullptr) {
    return api().cuGraphAddChildGraphNode(&handle, graph_.get(), after.data(), after.size(),
                                          calls.graph_of(run, note));
  }
  int earlier_type = -1;
  if (may_start_early && after.size() == 1) api().cuGraphNodeGetType(after.front(), &earlier_type);
  const bool starts_early = earlier_type == cuda::node_kernel;
  const cuda::KernelNode parameters = node.parameters();
  api().cuGraphAddKernelNode(&handle, graph_.get(), after.data(), starts_early ? 0 : after.size(),
                             &parameters);
  if (starts_early) {
    const cuda::GraphEdge edge{.from_port = cuda::edge_dependent_port, .type = cuda::edge_dependent_type};
    api().cuGraphAddDependencies(graph_.get(), after.data(), &handle, &edge, 1);
  }
}

void StepGraph::patch(const Run& run, KeyedCalls& calls) {
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    Node& node = nodes_[i];
    if (steps_[i].is_inlined || !node.update(run, steps_[i])) continue;
    if (node.function == nullptr) {
      calls.update(executable_.get(), node.handles.front(), run, run.notes()[steps_[i].notes.front()]);
    } else {
      const cuda::KernelNode parameters = node.parameters();
      api().cuGraphExecKernelNodeSetParams(executable_.get(), node.handles.front(), &parameters);
    }
  }
}

void StepGraph::start(const StreamState& stream) const {
  api().cuGraphLaunch(executable_.get(), stream.native());
}

}  // namespace ptxbind::detail
