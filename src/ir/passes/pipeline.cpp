#include "ir/passes/pipeline.hpp"

#include <algorithm>

#include "base/fail.hpp"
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
      PASS(bake),              // arguments and the shape become constants
      PASS(drop_arguments),    // those that fusion and baking left unused
      PASS(reshape),           // the same threads in other blocks
      PASS(hoist),             // a thread's loads go to its start
      PASS(coarsen),           // several threads become one, with those loads together
      PASS(vectorize),         // accesses to neighbouring elements become one
      PASS(read_only),         // after the passes that move loads, which unmark them
      PASS(divide),            // after the passes that have to understand divisions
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
    if (std::ranges::count(passes, name, &Pass::name) > 0) continue;
    std::string names;
    for (const Pass* pass : passes) names += fmt::format("{}{}", names.empty() ? "" : ", ", pass->name);
    fail("there is no pass '{}'. The passes are {}", name, names);
  }
  for (const Chain& chain : cluster.chains) {
    if (!std::ranges::equal(chain, cluster.chains[0], {}, &Stage::kernel, &Stage::kernel)) {
      refuse(Obstacle::other, {}, "the launches are not of the same kernels");
    }
  }
}

Candidate first_launch(const Cluster& cluster) {
  const Stage& first = cluster.chains[0][0];
  Candidate candidate{*first.kernel, first.shape.grid, first.shape.block};
  for (std::uint32_t i = 0; i < first.kernel->kernel().parameters.size(); ++i) {
    candidate.arguments.push_back({.sources = {{.parameter = i}}});
  }
  return candidate;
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
  for_each_operation(candidate.program, [&](const Operation&) { ++entry.operations; });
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

}  // namespace

Result<Rewrite> rewrite(const Cluster& cluster, const PipelineOptions& options) {
  return attempt([&] {
    check_request(cluster, options);
    Candidate candidate = first_launch(cluster);
    const std::size_t original_size = argument_layout(candidate.program).size;
    Rewrite result;
    for (const Pass* pass : pipeline()) {
      if (pass->is_optional && std::ranges::count(options.passes, pass->name) == 0) continue;
      if (pass->is_wanted != nullptr && !pass->is_wanted(candidate, cluster)) continue;
      result.log.push_back(run(*pass, candidate, cluster));
    }
    lay_out_arguments(candidate, original_size, result);
    result.module = lower(candidate.program);
    result.grid = candidate.grid;
    result.block = candidate.block;
    return result;
  });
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
