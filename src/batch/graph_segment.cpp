#include "batch/graph_segment.hpp"

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "batch/shadowing.hpp"
#include "dispatch/argument_blocks.hpp"
#include "dispatch/polled_reads.hpp"

namespace ptxbind::detail {

using driver::api;

namespace {

// Another instance costs about as much as 20 patches of every node.
constexpr std::size_t replacements_before_more_instances = 16;
constexpr std::size_t most_instances = 8;

/// With `may_start_early` the kernel must wait for its predecessor itself.
cuda::GraphNode add_kernel_node(cuda::Graph graph, const cuda::KernelNode& parameters,
                                std::span<const cuda::GraphNode> after, bool may_start_early) {
  int earlier_type = -1;
  if (may_start_early && after.size() == 1) api().cuGraphNodeGetType(after.front(), &earlier_type);
  const bool starts_early = earlier_type == cuda::node_kernel;
  cuda::GraphNode node = nullptr;
  api().cuGraphAddKernelNode(&node, graph, after.data(), starts_early ? 0 : after.size(), &parameters);
  if (starts_early) {
    const cuda::GraphEdge edge{.from_port = cuda::edge_dependent_port, .type = cuda::edge_dependent_type};
    api().cuGraphAddDependencies(graph, after.data(), &node, &edge, 1);
  }
  return node;
}

}  // namespace

bool GraphSegment::Entry::update(const Run& run) {
  bool changed = false;
  if (!has_fixed_shape) changed = std::exchange(shape, run.notes()[note].shape) != run.notes()[note].shape;
  for (const opt::ArgumentCopy& copy : copies) {
    if (std::memcmp(&bytes[copy.to], run.bytes() + copy.from, copy.size) == 0) continue;
    std::memcpy(&bytes[copy.to], run.bytes() + copy.from, copy.size);
    changed = true;
  }
  for (const auto& [tag, to] : shadows) {
    const std::uint64_t place = run.pointers()[tag].other_place;
    changed |= std::memcmp(&bytes[to], &place, sizeof place) != 0;
    std::memcpy(&bytes[to], &place, sizeof place);
  }
  return changed;
}

cuda::KernelNode GraphSegment::Entry::parameters(std::vector<void*>& arguments) {
  point_at(bytes.data(), offsets, arguments);
  const auto& grid = shape.grid;
  const auto& block = shape.block;
  return {function,
          {grid[0], grid[1], grid[2]},
          {block[0], block[1], block[2]},
          shape.shared_bytes,
          arguments.data(),
          nullptr};
}

bool GraphSegment::Values::has_freed_memory() const {
  return std::ranges::any_of(
      entries, [](const Entry& entry) { return entry.function == nullptr && entry.memory.has_been_freed(); });
}

/// After how many clusters the run's reads come: as soon as their values exist, where that is safe.
std::optional<std::size_t> GraphSegment::place_reads(const Run& run, const StreamState& stream) const {
  if (first_ + count_ != schedule_.clusters.size() || run.read_launch().is_empty() ||
      reads_from_shadows(clusters(), run))
    return {};
  if (!schedule_.graph || !run.may_read_early(stream)) return count_;
  const auto may_write_value = [&](opt::NodeId id) {
    const opt::Node& node = schedule_.graph->nodes[id];
    return node.barrier || std::ranges::any_of(node.pointers, [&](const opt::Pointer& pointer) {
             return pointer.access.writes && run.ends_with(run.pointers()[pointer.binding.tag].owner);
           });
  };
  const auto comes_first = [&](const std::vector<opt::NodeId>& chain) {
    return std::ranges::any_of(chain, may_write_value);
  };
  std::size_t place = count_;
  while (place > 1 && std::ranges::none_of(clusters()[place - 1].chains, comes_first)) --place;
  return place;
}

void GraphSegment::prepare(Run& run, const StreamState& stream, KeyedCalls& calls) {
  Context& context = stream.context();
  const std::uint64_t address_hash = run.address_hash();
  const auto [known, is_new] = sources_.try_emplace(place_reads(run, stream));
  Source& source = known->second;
  if (is_new) {
    source.reads_follow = known->first;
    build(source, run, context, calls);
  }
  if (choose_instance(source, address_hash, context)) return patch(instances_[current_], run, context, calls);
  if (is_new) fail("a call's memory was freed while it was being submitted");
  instances_.clear();
  sources_.clear();
  prepare(run, stream, calls);
}

void GraphSegment::build(Source& source, Run& run, Context& context, KeyedCalls& calls) {
  follow_shadows(clusters(), run,
                 [&](std::size_t i) { source.values.entries.push_back(make_entry(first_ + i, run)); });
  source.graph = OwnedGraph::create(context, api().cuGraphCreate, 0U);
  for (std::size_t i = 0; i < count_; ++i) {
    add_to_graph(source, i, run, calls);
    if (source.reads_follow == i + 1) add_reads(source, run, context);
  }
}

bool GraphSegment::choose_instance(Source& source, std::uint64_t address_hash, Context& context) {
  const auto choose = [this](std::size_t index) {
    current_ = index;
    return !instances_[index].values.has_freed_memory();
  };
  // The one used last is replaced, which loses least when more choices take turns than there are instances.
  std::size_t replaced = instances_.size();
  for (std::size_t i = 0; i < instances_.size(); ++i) {
    if (instances_[i].source != &source) continue;
    if (instances_[i].address_hash == address_hash) return choose(i);
    if (i == current_ || replaced == instances_.size()) replaced = i;
  }
  const bool deserves_its_own = replacements_ >= replacements_before_more_instances &&
                                instances_.size() < most_instances &&
                                std::ranges::count(replaced_hashes_, address_hash) != 0;
  if (replaced < instances_.size() && !deserves_its_own) {
    replaced_hashes_[replacements_++ % replaced_hashes_.size()] =
        std::exchange(instances_[replaced].address_hash, address_hash);
    return choose(replaced);
  }
  if (source.values.has_freed_memory()) return false;
  instances_.push_back(
      {&source, source.values,
       OwnedExecutable::create(context, api().cuGraphInstantiateWithFlags, source.graph.get(), 0ULL),
       address_hash});
  return choose(instances_.size() - 1);
}

GraphSegment::Entry GraphSegment::make_entry(std::size_t index, const Run& run) const {
  const opt::Cluster& cluster = schedule_.clusters[index];
  const Note& note = run.notes()[cluster.first()];
  Entry entry;
  entry.note = cluster.first();
  entry.shape = run.notes()[cluster.last()].shape;
  entry.is_inlined = schedule_.steady_calls[entry.note];
  if (cluster.kernel) {
    entry.function = schedule_.kernels[index]->function();
    entry.bytes = cluster.arguments.initial;
    entry.copies = cluster.arguments.copies;
    entry.shadows = cluster.arguments.shadows;
    entry.offsets = cluster.arguments.offsets;
    entry.has_fixed_shape = cluster.shape.has_value();
    if (cluster.shape)
      std::tie(entry.shape.grid, entry.shape.block) = std::tie(cluster.shape->grid, cluster.shape->block);
  } else {
    entry.bytes.resize(note.size);
    if (note.size != 0) entry.copies = {{note.offset, 0, note.size}};
    if (note.kernel != nullptr) {
      entry.function = note.kernel->function();
      entry.offsets = note.kernel->signature().offsets();
    }
  }
  entry.update(run);
  return entry;
}

void GraphSegment::add_to_graph(Source& source, std::size_t index, const Run& run, KeyedCalls& calls) {
  const opt::Cluster& cluster = clusters()[index];
  std::vector<Entry>& entries = source.values.entries;
  Entry& entry = entries[index];
  std::vector<cuda::GraphNode> after;
  bool may_start_early = cluster.waits_itself;
  for (const std::uint32_t earlier : cluster.after) {
    if (earlier < first_) continue;
    may_start_early = may_start_early && entries[earlier - first_].allows_early_start;
    const bool follows_reads = source.read_after == earlier - first_;
    for (const cuda::GraphNode handle :
         follows_reads ? std::vector{source.read_node} : entries[earlier - first_].handles) {
      if (std::ranges::count(after, handle) == 0) after.push_back(handle);
    }
  }
  const Note& note = run.notes()[entry.note];
  if (entry.function == nullptr) entry.memory = calls.memory_of(run, note);
  if (entry.is_inlined) {
    // A kernel that started early may end before the one that it follows.
    entry.allows_early_start = !calls.overlaps_its_kernels(run, note);
    entry.handles = calls.capture_into(source.graph, after, run, note);
    if (!entry.handles.empty()) return;
  }
  cuda::GraphNode& handle = entry.handles.emplace_back();
  if (entry.function == nullptr)
    return api().cuGraphAddChildGraphNode(&handle, source.graph.get(), after.data(), after.size(),
                                          calls.graph_of(run, note));
  handle = add_kernel_node(source.graph.get(), entry.parameters(arguments_), after, may_start_early);
}

/// They follow every cluster so far. In a chain they become a link of it, since a branch costs more.
void GraphSegment::add_reads(Source& source, const Run& run, const Context& context) const {
  const std::size_t count = source.reads_follow.value_or(0);
  std::vector<bool> is_followed(count);
  for (const opt::Cluster& cluster : clusters().first(count)) {
    for (const std::uint32_t earlier : cluster.after) {
      if (earlier >= first_) is_followed[earlier - first_] = true;
    }
  }
  std::vector<cuda::GraphNode> after;
  bool may_start_early = read_kernel_waits(context.device().sm) && api().cuGraphAddDependencies;
  for (std::size_t i = 0; i < count; ++i) {
    if (is_followed[i]) continue;
    const Entry& entry = source.values.entries[i];
    after.insert(after.end(), entry.handles.begin(), entry.handles.end());
    may_start_early = may_start_early && entry.allows_early_start;
  }
  if (std::ranges::count(is_followed, false) == 1) source.read_after = count - 1;
  source.values.reads = run.read_launch();
  void* argument = nullptr;
  source.read_node = add_kernel_node(source.graph.get(),
                                     source.values.reads.node(PolledReads::of(context).function(), argument),
                                     after, may_start_early);
}

void GraphSegment::patch(Instance& instance, Run& run, const Context& context, KeyedCalls& calls) {
  const cuda::GraphExec executable = instance.executable.get();
  const auto patch_entry = [&](std::size_t i) {
    Entry& entry = instance.values.entries[i];
    if (entry.is_inlined || !entry.update(run)) return;
    if (entry.function == nullptr) {
      calls.update(executable, entry.handles.front(), run, run.notes()[entry.note]);
      entry.memory = calls.memory_of(run, run.notes()[entry.note]);
    } else {
      const cuda::KernelNode parameters = entry.parameters(arguments_);
      api().cuGraphExecKernelNodeSetParams(executable, entry.handles.front(), &parameters);
    }
  };
  follow_shadows(clusters(), run, std::ref(patch_entry));
  if (instance.source->read_node == nullptr || instance.values.reads == run.read_launch()) return;
  instance.values.reads = run.read_launch();
  void* argument = nullptr;
  const cuda::KernelNode parameters =
      instance.values.reads.node(PolledReads::of(context).function(), argument);
  api().cuGraphExecKernelNodeSetParams(executable, instance.source->read_node, &parameters);
}

void GraphSegment::start(Run& run, const StreamState& stream) const {
  const Instance& instance = instances_[current_];
  api().cuGraphLaunch(instance.executable.get(), stream.native());
  if (const auto place = instance.source->reads_follow)
    run.mark_reads_queued(place == count_ ? ReadPlace::last_in_plan : ReadPlace::early_in_plan);
}

}  // namespace ptxbind::detail
