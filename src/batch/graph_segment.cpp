#include "batch/graph_segment.hpp"

#include <algorithm>
#include <cstring>

#include "dispatch/argument_blocks.hpp"

namespace ptxbind::detail {

using driver::api;

bool GraphSegment::Entry::update(const Run& run) {
  bool changed = false;
  if (!has_fixed_shape) changed = std::exchange(shape, run.notes()[note].shape) != run.notes()[note].shape;
  for (const opt::ArgumentCopy& copy : copies) {
    if (std::memcmp(&bytes[copy.to], run.bytes() + copy.from, copy.size) == 0) continue;
    std::memcpy(&bytes[copy.to], run.bytes() + copy.from, copy.size);
    changed = true;
  }
  return changed;
}

cuda::KernelNode GraphSegment::Entry::parameters() {
  const auto& grid = shape.grid;
  const auto& block = shape.block;
  return {function,
          {grid[0], grid[1], grid[2]},
          {block[0], block[1], block[2]},
          shape.shared_bytes,
          arguments.data(),
          nullptr};
}

void GraphSegment::prepare(const Run& run, Context& context, KeyedCalls& calls) {
  if (!entries_.empty()) return patch(run, calls);
  for (std::size_t i = 0; i < count_; ++i) add_entry(first_ + i, run);
  graph_ = OwnedGraph::create(context, api().cuGraphCreate, 0U);
  for (std::size_t i = 0; i < count_; ++i) add_to_graph(clusters()[i], entries_[i], run, calls);
  executable_ = OwnedExecutable::create(context, api().cuGraphInstantiateWithFlags, graph_.get(), 0ULL);
}

void GraphSegment::add_entry(std::size_t index, const Run& run) {
  const opt::Cluster& cluster = schedule_.clusters[index];
  const Note& note = run.notes()[cluster.first()];
  Entry& entry = entries_.emplace_back();
  entry.note = cluster.first();
  entry.shape = note.shape;
  entry.is_inlined = schedule_.steady_calls[entry.note];
  if (cluster.kernel) {
    entry.function = schedule_.kernels[index]->function();
    entry.bytes = cluster.arguments.initial;
    entry.copies = cluster.arguments.copies;
    point_at(entry.bytes.data(), cluster.arguments.offsets, entry.arguments);
    entry.has_fixed_shape = cluster.shape.has_value();
    if (cluster.shape)
      std::tie(entry.shape.grid, entry.shape.block) = std::tie(cluster.shape->grid, cluster.shape->block);
  } else {
    entry.bytes.resize(note.size);
    if (note.size != 0) entry.copies = {{note.offset, 0, note.size}};
    if (note.kernel != nullptr) {
      entry.function = note.kernel->function();
      point_at(entry.bytes.data(), note.kernel->signature().offsets(), entry.arguments);
    }
  }
  entry.update(run);
}

void GraphSegment::add_to_graph(const opt::Cluster& cluster, Entry& entry, const Run& run,
                                KeyedCalls& calls) {
  std::vector<cuda::GraphNode> after;
  bool may_start_early = cluster.waits_itself;
  for (const std::uint32_t earlier : cluster.after) {
    if (earlier < first_) continue;
    may_start_early = may_start_early && entries_[earlier - first_].allows_early_start;
    for (const cuda::GraphNode handle : entries_[earlier - first_].handles) {
      if (std::ranges::count(after, handle) == 0) after.push_back(handle);
    }
  }
  const Note& note = run.notes()[entry.note];
  if (entry.is_inlined) {
    // A kernel that started early may end before the one that it follows.
    entry.allows_early_start = !calls.overlaps_its_kernels(run, note);
    entry.handles = calls.capture_into(graph_, after, run, note);
    if (!entry.handles.empty()) return;
  }
  cuda::GraphNode& handle = entry.handles.emplace_back();
  if (entry.function == nullptr)
    return api().cuGraphAddChildGraphNode(&handle, graph_.get(), after.data(), after.size(),
                                          calls.graph_of(run, note));
  int earlier_type = -1;
  if (may_start_early && after.size() == 1) api().cuGraphNodeGetType(after.front(), &earlier_type);
  const bool starts_early = earlier_type == cuda::node_kernel;
  const cuda::KernelNode parameters = entry.parameters();
  api().cuGraphAddKernelNode(&handle, graph_.get(), after.data(), starts_early ? 0 : after.size(),
                             &parameters);
  if (starts_early) {
    const cuda::GraphEdge edge{.from_port = cuda::edge_dependent_port, .type = cuda::edge_dependent_type};
    api().cuGraphAddDependencies(graph_.get(), after.data(), &handle, &edge, 1);
  }
}

void GraphSegment::patch(const Run& run, KeyedCalls& calls) {
  for (Entry& entry : entries_) {
    if (entry.is_inlined || !entry.update(run)) continue;
    if (entry.function == nullptr) {
      calls.update(executable_.get(), entry.handles.front(), run, run.notes()[entry.note]);
    } else {
      const cuda::KernelNode parameters = entry.parameters();
      api().cuGraphExecKernelNodeSetParams(executable_.get(), entry.handles.front(), &parameters);
    }
  }
}

void GraphSegment::start(const StreamState& stream) const {
  api().cuGraphLaunch(executable_.get(), stream.native());
}

}  // namespace ptxbind::detail
