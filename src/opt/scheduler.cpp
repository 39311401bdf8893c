#include "opt/scheduler.hpp"

#include <algorithm>
#include <set>

#include "ir/analysis/preconditions.hpp"
#include "ir/passes/pipeline.hpp"
#include "ir/passes/prepare.hpp"
#include "ir/syntax/print.hpp"
#include "opt/dependences.hpp"
#include "opt/liveness.hpp"

namespace ptxbind::opt {
namespace {

std::shared_ptr<const LaunchGraph> with_dependences(LaunchGraph graph) {
  find_dependences(graph);
  return std::make_shared<const LaunchGraph>(std::move(graph));
}

/// `3 x copyunpad + addexchange`
std::string title_of(const LaunchGraph& graph, const std::vector<NodeId>& nodes) {
  std::string title;
  for (auto first = nodes.begin(); first != nodes.end();) {
    const std::string& name = graph.nodes[*first].name;
    const auto last =
        std::find_if(first, nodes.end(), [&](NodeId node) { return graph.nodes[node].name != name; });
    title +=
        (title.empty() ? "" : " + ") + (last - first > 1 ? fmt::format("{} x {}", last - first, name) : name);
    first = last;
  }
  return title;
}

/// Neighbours of one launch that lie alike on both sides are one copy, padding and all.
std::vector<ArgumentCopy> argument_copies(const LaunchGraph& graph, const Cluster& cluster,
                                          const ir::Rewrite& rewrite) {
  std::vector<ArgumentCopy> copies;
  ir::ArgumentSource last;
  for (const ir::ArgumentSource& source : rewrite.sources) {
    if (source.is_shadow) {
      last = {.parameter = UINT32_MAX - 1};  // No copy may run on across it.
      continue;
    }
    const Node& node = graph.nodes[cluster.chains[source.chain][source.stage]];
    if (source.parameter >= node.parameters.size()) continue;  // a variable
    const Parameter& parameter = node.parameters[source.parameter];
    const bool follows =
        source.chain == last.chain && source.stage == last.stage && source.parameter == last.parameter + 1;
    if (follows && !copies.empty() &&
        parameter.offset - copies.back().from == source.offset - copies.back().to) {
      copies.back().size = parameter.offset + parameter.size - copies.back().from;
    } else {
      copies.push_back({parameter.offset, source.offset, parameter.size});
    }
    last = source;
  }
  return copies;
}

std::vector<ShadowArgument> shadow_arguments(const ir::Cluster& input, const ir::Rewrite& rewrite) {
  std::vector<ShadowArgument> shadows;
  for (const ir::ArgumentSource& source : rewrite.sources) {
    if (!source.is_shadow) continue;
    const std::vector<ir::Binding>& pointers = input.chains[source.chain][source.stage].pointers;
    shadows.push_back(
        {std::ranges::find(pointers, ir::Slot{source.parameter}, &ir::Binding::slot)->tag, source.offset});
  }
  return shadows;
}

/// The bytes that are the same in every launch: those that the passes chose, and the variables' addresses.
std::vector<std::byte> fixed_arguments(const LaunchGraph& graph, const Cluster& cluster,
                                       const ir::Rewrite& rewrite) {
  std::vector<std::byte> bytes = rewrite.arguments;
  for (const ir::ArgumentSource& source : rewrite.sources) {
    for (const ir::Binding& variable : graph.nodes[cluster.chains[source.chain][source.stage]].variables) {
      if (variable.slot.parameter == source.parameter)
        std::ranges::copy(std::as_bytes(std::span(&*variable.address, 1)), &bytes[source.offset]);
    }
  }
  return bytes;
}

/// Those that say how many launches became one come first.
std::vector<Remark> remarks_of(const ir::Rewrite& rewrite) {
  std::vector<Remark> remarks;
  for (const ir::LogEntry& entry : rewrite.log) {
    const auto has_same_refusal = [&](const Remark& earlier) {
      return earlier.refusal && entry.refusal && earlier.refusal->reason == entry.refusal->reason;
    };
    if (entry.remark.empty() || std::ranges::any_of(remarks, has_same_refusal)) continue;
    remarks.push_back({entry.refusal ? Remark::Kind::pass_refused : Remark::Kind::applied,
                       std::string(entry.pass), entry.remark, entry.refusal});
  }
  std::stable_partition(remarks.begin(), remarks.end(), [](const Remark& remark) {
    return remark.subject == "fuse" || remark.subject == "merge" || remark.subject == "pack";
  });
  return remarks;
}

}  // namespace

Scheduler::Scheduler(LaunchGraph graph, const Gpu& gpu)
    : graph_(with_dependences(std::move(graph))), gpu_(gpu) {}

ir::Result<Cluster> Scheduler::rewrite(const Chains& chains, const Variant& variant) {
  ir::Cluster input{.grids_vary = graph_->nodes[chains.front().front()].grid_varies,
                    .signal = variant.signal.value_or(ir::Signal::at_exit),
                    .tuning = variant.tuning()};
  input.chains = stages_with_dead_stores(*graph_, chains, stages_);
  ir::PipelineOptions options = variant.options();
  options.passes.insert(options.passes.end(), ir::launch_passes.begin(), ir::launch_passes.end());
  const ir::Result<ir::Rewrite> result = ir::rewrite(input, options, stages_);
  if (!result) return result.refusal();

  Cluster cluster = plain_cluster(*graph_, chains.front().front());
  cluster.chains = chains;
  cluster.variant = variant;
  cluster.title = title_of(*graph_, cluster.nodes());
  std::ranges::move(remarks_of(*result), std::back_inserter(cluster.remarks));
  if (!result->is_changed() && graph_->nodes[cluster.first()].is_compiled) return cluster;
  const auto kernel = std::make_shared<const RewrittenKernel>(
      RewrittenKernel{ir::print(result->module), ir::entry(result->module).name,
                      cluster.title + "\n" + to_string(result->log)});
  const std::lock_guard lock(mutex_);
  cluster.kernel = kernels_.try_emplace(kernel->ptx, kernel).first->second;
  cluster.arguments = {result->offsets, fixed_arguments(*graph_, cluster, *result),
                       argument_copies(*graph_, cluster, *result), shadow_arguments(input, *result)};
  cluster.shadowed = result->shadowed;
  if (!input.grids_vary) cluster.shape = {result->grid, result->block};
  cluster.guards = result->guards;
  if (result->has_applied("drop-stores")) cluster.unwritten = tags_of_dead_pointers(input.chains);
  cluster.waits_itself = result->has_applied("dependent-launch");
  return cluster;
}

ir::Result<Cluster> Scheduler::rewritten(const Chains& chains, Variant variant) {
  variant.bakes = variant.bakes || chains.front().size() > 1;  // Fusion's proof rests on the constants.
  std::unique_lock lock(mutex_);
  for (auto [known, end] = rewrites_.equal_range(chains); known != end; ++known) {
    if (known->second.first == variant) return known->second.second;
  }
  lock.unlock();
  ir::Result<Cluster> made = rewrite(chains, variant);
  lock.lock();
  rewrites_.emplace(chains, std::pair(variant, made));
  return made;
}

std::optional<Cluster> Scheduler::vary(const Cluster& cluster, const Variant& variant) {
  if (!graph_->nodes[cluster.first()].is_rewritable()) return cluster;
  ir::Result<Cluster> varied = rewritten(cluster.chains, variant);
  if (!varied) return variant == cluster.variant ? std::optional(cluster) : std::nullopt;
  varied->is_large = cluster.is_large;
  std::ranges::copy_if(cluster.remarks, std::back_inserter(varied->remarks), [](const Remark& remark) {
    using Kind = Remark::Kind;
    return remark.kind == Kind::not_fused || remark.kind == Kind::not_merged || remark.kind == Kind::timed;
  });
  return *std::move(varied);
}

bool Scheduler::is_large(const std::vector<NodeId>& nodes) const {
  return std::ranges::any_of(nodes, [&](NodeId node) { return opt::is_large(graph_->nodes[node], gpu_); });
}

Variant Scheduler::with_smaller_blocks(const Cluster& cluster, Variant variant) const {
  double threads = 0;
  double block = 0;
  for (const NodeId id : cluster.nodes()) {
    const Node& node = graph_->nodes[id];
    if (!node.is_rewritable() || node.grid_varies || !ir::has_lone_threads(*node.facts->program))
      return variant;
    threads = std::max<double>(threads, ir::volume(node.shape.grid) * ir::volume(node.shape.block));
    block = std::max<double>(block, ir::volume(node.shape.block));
  }
  const std::uint64_t smaller = block_to_fill_gpu(threads * static_cast<double>(cluster.chains.size()), gpu_);
  if (static_cast<double>(smaller) >= block) return variant;
  variant.reshapes = true;
  variant.block_threads = static_cast<std::uint32_t>(smaller);
  return variant;
}

Variant Scheduler::variant_for(const Cluster& formed, const Strategy& strategy) const {
  Variant variant{.bakes = strategy.bake, .signal = strategy.signal};
  // Early loads take registers, of which only a small launch has plenty.
  variant.hoists = variant.unrolls = strategy.bake && strategy.hoist && !is_large(formed.nodes());
  if (strategy.splits_blocks) variant = with_smaller_blocks(formed, variant);
  // An early signal can double the time of a grid of many short blocks.
  if (strategy.signal && is_large(formed.nodes()))
    variant.signal = strategy.large_clusters_wait ? std::optional(ir::Signal::at_exit) : std::nullopt;
  return variant;
}

/// Where the passes refuse a cluster, it is tried as one chain, and then node by node.
void Scheduler::add_cluster(Schedule& schedule, const Cluster& formed) {
  if (!graph_->nodes[formed.first()].is_rewritable())
    return schedule.clusters.push_back(plain_cluster(*graph_, formed.first()));
  const ir::Result<Cluster> whole = rewritten(formed.chains, variant_for(formed, schedule.strategy));
  const std::vector<NodeId> nodes = formed.nodes();
  const bool is_fused = formed.chains.front().size() > 1;
  const std::size_t position = schedule.clusters.size();
  std::vector<Remark> remarks = formed.remarks;
  if (whole) {
    schedule.clusters.push_back(*whole);
  } else if (is_fused && formed.chains.size() > 1) {
    add_cluster(schedule, {.chains = {nodes}});
  } else if (nodes.size() > 1) {
    for (const NodeId node : nodes) add_cluster(schedule, {.chains = {{node}}});
    remarks = {
        {.kind = is_fused ? Remark::Kind::not_fused : Remark::Kind::not_merged, .refusal = whole.refusal()}};
  } else {
    schedule.clusters.push_back(plain_cluster(*graph_, formed.first()));
    remarks.push_back({.kind = Remark::Kind::not_rewritten, .refusal = whole.refusal()});
  }
  std::ranges::move(remarks, std::back_inserter(schedule.clusters[position].remarks));
}

Schedule Scheduler::schedule(Strategy strategy) {
  if (!gpu_.has_dependent_launch) strategy.signal.reset();
  const std::vector<Cluster> formed = form_clusters(*graph_, strategy, gpu_, stages_);
  if (formed.size() == 1)
    std::tie(strategy.in_parallel, strategy.signal) = std::pair(false, std::nullopt);  // Nothing overlaps.
  Schedule schedule{strategy};
  for (const Cluster& cluster : formed) add_cluster(schedule, cluster);
  std::set<const RewrittenKernel*> distinct;
  settle(schedule, *graph_, [&](const Cluster& cluster) -> std::optional<ir::Refusal> {
    if (distinct.size() < most_kernels_in_a_schedule) distinct.insert(cluster.kernel.get());
    if (distinct.contains(cluster.kernel.get())) return {};
    return ir::Refusal{"the plan has reached its limit of rewritten kernels", ir::Obstacle::size};
  });
  for (Cluster& cluster : schedule.clusters) cluster.is_large = is_large(cluster.nodes());
  return schedule;
}

}  // namespace ptxbind::opt
