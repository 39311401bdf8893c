#include "batch/replay.hpp"

#include <cstring>

#include "batch/rewritten.hpp"
#include "dispatch/argument_blocks.hpp"

namespace ptxbind::detail {

using driver::api;

bool Replay::Node::update(const Run& run, const ir::Extents& grid) {
  bool changed = std::exchange(shape.grid, grid) != grid;
  for (const ArgumentCopy& copy : copies) {
    if (std::memcmp(&bytes[copy.to], run.bytes() + copy.from, copy.size) == 0) continue;
    std::memcpy(&bytes[copy.to], run.bytes() + copy.from, copy.size);
    changed = true;
  }
  return changed;
}

cuda::KernelNode Replay::Node::parameters() {
  const auto& grid = shape.grid;
  const auto& block = shape.block;
  return {function,
          {grid[0], grid[1], grid[2]},
          {block[0], block[1], block[2]},
          shape.shared_bytes,
          arguments.data(),
          nullptr};
}

void Replay::prepare(const Run& run, Context& context, Captures& captures) {
  try {
    if (nodes_.empty()) return build(run, context, captures);
    patch(run, captures);
  } catch (...) {
    nodes_.clear();
    throw;
  }
}

void Replay::build(const Run& run, Context& context, Captures& captures) {
  for (const Step& step : schedule_.steps) {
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
    node.update(run, step.grid.value_or(note.shape.grid));
  }
  if (nodes_.size() == 1 && nodes_.front().function != nullptr) return;  // A launch costs less than a graph.
  graph_ = OwnedGraph::create(context, api().cuGraphCreate, 0U);
  for (std::size_t i = 0; i < nodes_.size(); ++i) add_to_graph(i, run, captures);
  executable_ = decltype(executable_)::create(context, api().cuGraphInstantiateWithFlags, graph_.get(), 0ULL);
}

void Replay::add_to_graph(std::size_t step, const Run& run, Captures& captures) {
  const Step& scheduled = schedule_.steps[step];
  Node& node = nodes_[step];
  std::vector<cuda::GraphNode> after;
  for (const std::uint32_t earlier : scheduled.after) after.push_back(nodes_[earlier].handle);
  if (node.function == nullptr) {
    const cuda::Graph call = captures.graph_of(run, run.notes()[scheduled.notes.front()]);
    return api().cuGraphAddChildGraphNode(&node.handle, graph_.get(), after.data(), after.size(), call);
  }
  const bool starts_early =
      scheduled.waits_itself && after.size() == 1 && nodes_[scheduled.after.front()].function != nullptr;
  const cuda::KernelNode parameters = node.parameters();
  api().cuGraphAddKernelNode(&node.handle, graph_.get(), after.data(), starts_early ? 0 : after.size(),
                             &parameters);
  if (starts_early) {
    const cuda::GraphEdge edge{.from_port = cuda::edge_dependent_port, .type = cuda::edge_dependent_type};
    api().cuGraphAddDependencies(graph_.get(), after.data(), &node.handle, &edge, 1);
  }
}

void Replay::patch(const Run& run, Captures& captures) {
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    const Step& step = schedule_.steps[i];
    const Note& note = run.notes()[step.notes.front()];
    Node& node = nodes_[i];
    if (!node.update(run, step.grid.value_or(note.shape.grid)) || !executable_) continue;
    if (node.function == nullptr) {
      api().cuGraphExecChildGraphNodeSetParams(executable_.get(), node.handle, captures.graph_of(run, note));
    } else {
      const cuda::KernelNode parameters = node.parameters();
      api().cuGraphExecKernelNodeSetParams(executable_.get(), node.handle, &parameters);
    }
  }
}

void Replay::start(const StreamState& stream) {
  if (executable_) return api().cuGraphLaunch(executable_.get(), stream.native());
  Node& node = nodes_.front();
  if (const auto status = enqueue(node.function, node.shape, stream.native(), node.arguments.data());
      status != cuda::Status::success) {
    driver::fail_with(status, "launching " + schedule_.steps.front().title);
  }
}

}  // namespace ptxbind::detail
