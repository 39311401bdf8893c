#include "ir/passes/pipeline.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "ir/passes/prepare.hpp"
#include "ir/ssa/lower.hpp"
#include "ir/ssa/verify.hpp"

namespace ptxbind::ir {

// Declares `NAME_pass` where it is used, so that a new pass needs one line here and none in a header.
#define PASS(NAME)                 \
  [] {                             \
    extern const Pass NAME##_pass; \
    return &NAME##_pass;           \
  }()

std::vector<const Pass*> pipeline() {
  return {
      PASS(fuse),              // a chain becomes one kernel
      PASS(drop_stores),       // those that nothing reads
      PASS(bake),              // arguments and the shape become constants
      PASS(spread),            // a maximum gets more blocks; before the passes that change its loops
      PASS(tree),              // after bake, which tells it how often its loops go round
      PASS(prune),             // branches that no thread takes, and with them loops
      PASS(drop_arguments),    // those that fusion and baking left unused
      PASS(reshape),           // the same threads in other blocks
      PASS(simplify),          // while comparisons still stand behind the branches that may decide them
      PASS(hoist),             // a thread's loads go to its start
      PASS(unroll),            // several rounds of a loop become straight code
      PASS(reuse),             // a thread need not load what it has just stored
      PASS(group),             // the other loads go to the start of their straight code
      PASS(coarsen),           // several threads become one, with those loads together
      PASS(vectorize),         // accesses to neighbouring elements become one
      PASS(read_only),         // after the passes that move loads, which unmark them
      PASS(divide),            // after the passes that have to understand divisions
      PASS(reverse),           // the last block runs first
      PASS(cap_registers),     // more threads at once
      PASS(merge),             // the chains become one launch
      PASS(conceal),           // after every pass that calls `expose`
      PASS(dependent_launch),  // after every pass that adds a memory access
  };
}

namespace {

void check_request(const Cluster& cluster, const PipelineOptions& options) {
  if (cluster.chains.empty() || cluster.chains[0].empty()) fail("a cluster needs a launch");
  const std::vector<const Pass*> passes = pipeline();
  for (const std::string& name : options.passes) {
    if (std::ranges::count(passes, name, &Pass::name) > 0 || std::ranges::count(launch_passes, name) > 0)
      continue;
    std::string names;
    for (const std::string_view pass : launch_passes)
      names += fmt::format("{}{}", names.empty() ? "" : ", ", pass);
    for (const Pass* pass : passes) names += fmt::format(", {}", pass->name);
    fail("there is no pass '{}'. The passes are {}", name, names);
  }
}

void require_same_kernels(const Cluster& cluster) {
  for (const Chain& chain : cluster.chains) {
    if (!std::ranges::equal(chain, cluster.chains[0], {}, &Stage::kernel, &Stage::kernel)) {
      refuse(Obstacle::other, {}, "the launches are not of the same kernels");
    }
  }
}

Candidate first_launch(const Cluster& cluster) {
  const Stage& first = cluster.chains[0][0];
  Candidate candidate{*first.kernel, first.shape.grid, first.shape.block};
  candidate.is_exposed = first.is_rewritten;
  for (std::uint32_t i = 0; i < first.kernel->kernel().parameters.size(); ++i) {
    candidate.arguments.push_back({.sources = {{.parameter = i}}});
  }
  return candidate;
}

std::size_t count_operations(const Program& program) {
  std::size_t count = 0;
  for_each_operation(program, [&](const Operation&) { ++count; });
  return count;
}

LogEntry run(const Pass& pass, Candidate& candidate, const Cluster& cluster) {
  LogEntry entry{pass.name};
  try {
    if (pass.check != nullptr) pass.check(candidate, cluster);
  } catch (const Refusal& refusal) {
    if (!pass.is_optional) throw;
    entry.refusal = refusal;
    entry.remark = fmt::format("{}: {}", pass.failure, refusal.text());
  }
  if (!entry.refusal) {
    entry.remark = pass.apply(candidate, cluster);
    try {
      verify(candidate.program);
    } catch (const Error& error) {
      fail("after the pass {}, {}", pass.name, error.what());
    }
  }
  entry.operations = count_operations(candidate.program);
  return entry;
}

void lay_out_arguments(const Candidate& candidate, std::size_t original_size, Rewrite& result) {
  const ArgumentLayout layout = argument_layout(candidate.program);
  if (layout.size > std::max(argument_limit, original_size)) {
    refuse(Obstacle::size, {}, "the arguments would pass {} bytes", argument_limit);
  }
  result.offsets = layout.offsets;
  result.arguments.resize(layout.size);
  for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
    const ArgumentPlan& plan = candidate.arguments.at(i);
    std::ranges::copy(std::as_bytes(std::span(plan.words)), result.arguments.data() + layout.offsets[i]);
    for (const ArgumentSource& source : plan.sources)
      result.sources.emplace_back(source).offset += layout.offsets[i];
  }
}

Result<Rewrite> run_passes(const Cluster& given, const std::vector<std::string>& passes, StageCache& cache) {
  const Result<Prepared> prepared = prepare(given, passes, cache);
  if (!prepared) return prepared.refusal();
  return attempt([&] {
    const Cluster& cluster = prepared->cluster;
    require_same_kernels(cluster);
    Candidate candidate = first_launch(cluster);
    const std::size_t original_size = argument_layout(*given.chains[0][0].kernel).size;
    Rewrite result{.guards = prepared->guards, .shadowed = prepared->shadowed};
    for (const auto& [pass, remark] : prepared->remarks)
      result.log.push_back(
          {.pass = pass, .remark = remark, .operations = count_operations(candidate.program)});
    for (const Pass* pass : pipeline()) {
      if (pass->is_optional && std::ranges::count(passes, pass->name) == 0) continue;
      if (pass->is_wanted != nullptr && !pass->is_wanted(candidate, cluster)) continue;
      result.log.push_back(run(*pass, candidate, cluster));
    }
    lay_out_arguments(candidate, original_size, result);
    for (ArgumentSource& source : result.sources) {
      const ArgumentOrigin origin = cluster.chains[source.chain][source.stage].origins.at(source.parameter);
      source = {origin.chain, origin.stage, origin.parameter, source.offset, origin.is_shadow};
    }
    result.module = lower(candidate.program);
    result.grid = candidate.grid;
    result.block = candidate.block;
    return result;
  });
}

}  // namespace

Result<Rewrite> rewrite(const Cluster& cluster, const PipelineOptions& options) {
  StageCache cache;
  return rewrite(cluster, options, cache);
}

// Merged launches share their code, so launches are packed only if they cannot be merged.
Result<Rewrite> rewrite(const Cluster& cluster, const PipelineOptions& options, StageCache& cache) {
  check_request(cluster, options);
  std::vector<std::string> unpacked = options.passes;
  const bool may_pack = std::erase(unpacked, "pack") > 0 && cluster.chains.size() > 1 && !cluster.grids_vary;
  Result<Rewrite> result = run_passes(cluster, unpacked, cache);
  if (result || !may_pack) return result;
  return run_passes(cluster, options.passes, cache);
}

bool Rewrite::has_applied(std::string_view pass) const {
  return std::ranges::any_of(log,
                             [&](const LogEntry& entry) { return entry.pass == pass && !entry.refusal; });
}

bool Rewrite::is_changed() const {
  return std::ranges::any_of(log, [](const LogEntry& entry) { return !entry.refusal; });
}

std::string to_string(const std::vector<LogEntry>& log) {
  std::string text;
  for (const LogEntry& entry : log) {
    text += fmt::format("{}: {} operations{}{}\n", entry.pass, entry.operations,
                        entry.remark.empty() ? "" : "; ", entry.remark);
    if (entry.refusal && !entry.refusal->remedy().empty())
      text += fmt::format("  try: {}\n", entry.refusal->remedy());
  }
  return text;
}

}  // namespace ptxbind::ir
