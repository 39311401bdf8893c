#include "batch/drafting.hpp"

#include <algorithm>

#include "ir/passes/pipeline.hpp"
#include "ir/syntax/print.hpp"

namespace ptxbind::detail {
namespace {

/// `3 x copyunpad + addexchange`
std::string title_of(const Outline& outline, const std::vector<std::uint32_t>& tasks) {
  std::string title;
  for (auto first = tasks.begin(); first != tasks.end();) {
    const std::string& name = outline.tasks[*first].name;
    const auto last = std::find_if(first, tasks.end(),
                                   [&](std::uint32_t task) { return outline.tasks[task].name != name; });
    title +=
        (title.empty() ? "" : " + ") + (last - first > 1 ? fmt::format("{} x {}", last - first, name) : name);
    first = last;
  }
  return title;
}

/// Neighbours of one launch that lie alike on both sides are one copy, padding and all.
std::vector<ArgumentCopy> argument_copies(const Outline& outline, const std::vector<std::uint32_t>& tasks,
                                          const ir::Rewrite& rewrite) {
  std::vector<ArgumentCopy> copies;
  ir::ArgumentSource last;
  for (const ir::ArgumentSource& source : rewrite.sources) {
    const TaskParameter& parameter =
        outline.tasks[tasks[source.chain + source.stage]].parameters[source.parameter];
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

ir::Result<Draft> rewritten(const Outline& outline, const Recipe& recipe,
                            const std::vector<std::uint32_t>& tasks, bool fuses) {
  ir::Cluster cluster{.grids_vary = outline.grids_vary,
                      .signal = recipe.signal.value_or(ir::Signal::at_exit)};
  for (const std::uint32_t task : tasks) {
    if (!fuses || cluster.chains.empty()) cluster.chains.emplace_back();
    cluster.chains.back().push_back(stage_of(outline, task));
  }
  ir::PipelineOptions options;
  if (recipe.bake || fuses) options.passes.emplace_back("bake");
  if (recipe.signal) options.passes.emplace_back("dependent-launch");
  const ir::Result<ir::Rewrite> rewrite = ir::rewrite(cluster, options);
  if (!rewrite) return rewrite.refusal();

  Step step;
  step.notes = tasks;
  step.title = title_of(outline, tasks);
  step.arguments = {rewrite->offsets, rewrite->arguments, argument_copies(outline, tasks, *rewrite)};
  if (rewrite->has_applied("merge")) step.grid = rewrite->grid;
  step.waits_itself = rewrite->has_applied("dependent-launch");
  if (const std::string& barrier = outline.tasks[tasks.front()].barrier; !barrier.empty()) {
    step.remarks.push_back("keeps its place: " + barrier);
  }
  for (const ir::LogEntry& entry : rewrite->log) {
    if (!entry.remark.empty())
      step.remarks.insert(entry.pass == "merge" ? step.remarks.begin() : step.remarks.end(), entry.remark);
  }
  return Draft{std::move(step), rewrite->is_changed() ? ir::print(rewrite->module) : "",
               ir::entry(rewrite->module).name};
}

Draft single(const Outline& outline, const Recipe& recipe, std::uint32_t task) {
  Draft plain{plain_step(outline, task), {}, {}};
  if (!outline.tasks[task].alone) return plain;
  ir::Result<Draft> made = rewritten(outline, recipe, {task}, false);
  if (made) return *std::move(made);
  plain.step.remarks.push_back("not rewritten: " + made.reason());
  return plain;
}

}  // namespace

Step plain_step(const Outline& outline, std::uint32_t task) {
  const Task& described = outline.tasks[task];
  Step step;
  step.notes = {task};
  step.title = described.name;
  step.is_inlined = described.is_steady_call && driver::api().cuStreamBeginCaptureToGraph;
  if (!described.barrier.empty()) step.remarks.push_back("keeps its place: " + described.barrier);
  if (!described.frozen.empty() && described.frozen != described.barrier)
    step.remarks.push_back("not rewritten: " + described.frozen);
  return step;
}

std::vector<Draft> draft(const Outline& outline, const Group& group, const Recipe& recipe) {
  std::vector<Draft> drafts;
  std::vector<std::string> remarks = group.remarks;
  if (group.kind != Group::Kind::single) {
    const bool fuses = group.kind == Group::Kind::fused;
    auto whole = rewritten(outline, recipe, group.tasks, fuses);
    if (whole) {
      drafts.push_back(*std::move(whole));
    } else {
      remarks = {(fuses ? "not fused: " : "not merged: ") + whole.reason()};
    }
  }
  if (drafts.empty()) {
    for (const std::uint32_t task : group.tasks) drafts.push_back(single(outline, recipe, task));
  }
  auto& first = drafts.front().step.remarks;
  first.insert(first.end(), remarks.begin(), remarks.end());
  return drafts;
}

}  // namespace ptxbind::detail
