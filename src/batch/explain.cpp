#include "batch/explain.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

namespace ptxbind::detail {
namespace {

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c == '\n' ? ' ' : c;
  }
  return result;
}

std::string explain(const Plan& plan) {
  const LoadedSchedule& schedule = plan.schedule();
  std::string text = fmt::format(" in {} steps ({})\n", schedule.clusters.size(), schedule.name);
  for (std::size_t i = 0; i < schedule.clusters.size(); ++i) {
    text += fmt::format("  {}. {}\n", i + 1, schedule.clusters[i].title);
    for (const opt::Remark& remark : schedule.clusters[i].remarks)
      text += fmt::format("       {}\n", remark.text());
  }
  for (const std::string& line : plan.progress()) text += fmt::format("  {}\n", line);
  return text;
}

/// Each reason once, the most frequent first.
std::string total_refusals(std::span<const std::shared_ptr<Plan>> plans) {
  struct Total {
    std::size_t count = 0;
    std::set<std::string> titles;
    std::string_view remedy;
  };
  std::map<std::string, Total> totals;
  for (const auto& plan : plans) {
    for (const auto& [title, remark] : plan->refusals()) {
      Total& total = totals[remark.text()];
      ++total.count;
      total.titles.insert(title);
      total.remedy = remark.refusal->remedy();
    }
  }
  std::vector<std::pair<std::string, Total>> sorted(totals.begin(), totals.end());
  std::ranges::stable_sort(sorted, std::greater{}, [](const auto& entry) { return entry.second.count; });
  std::string text = sorted.empty() ? "" : "refusals in all plans:\n";
  for (const auto& [reason, total] : sorted) {
    text += fmt::format("  {} x {}\n", total.count, reason);
    for (const std::string& title : total.titles) text += fmt::format("       in {}\n", title);
    if (!total.remedy.empty()) text += fmt::format("       try: {}\n", total.remedy);
  }
  return text;
}

std::string draw(const opt::Schedule& schedule, std::size_t run) {
  std::string text;
  for (std::size_t i = 0; i < schedule.clusters.size(); ++i) {
    const opt::Cluster& cluster = schedule.clusters[i];
    std::string label = escaped(cluster.title) + "\\l";
    for (const opt::Remark& remark : cluster.remarks) label += "  " + escaped(remark.text()) + "\\l";
    text += fmt::format("    r{}s{} [label=\"{}\"];\n", run, i, label);
    for (const std::uint32_t earlier : cluster.after)
      text += fmt::format("    r{0}s{1} -> r{0}s{2}{3};\n", run, earlier, i,
                          cluster.waits_itself ? " [style=dashed]" : "");
  }
  return text;
}

}  // namespace

std::string explain(const PlanEnvironment& environment, std::span<const RunRecord> runs,
                    std::span<const std::shared_ptr<Plan>> plans) {
  const BatchCounts& counts = environment.counts;
  std::string text = fmt::format(
      "{} submits: {} replays ({} rewritten), {} plain runs, {} new plans, {} fallbacks\n"
      "{} launches noted, {} run\n",
      counts.submits, counts.replays, counts.rewritten_replays, counts.plain_runs, counts.new_plans,
      counts.fallbacks, counts.launches_noted, counts.launches_run);
  if (counts.early_starts != 0)
    text +=
        fmt::format("{} times part of a step started while the rest was being noted\n", counts.early_starts);
  if (environment.grouped_steps != 0)
    text += fmt::format("{} short steps that were held back went in groups\n", environment.grouped_steps);
  if (environment.reads_ahead != 0)
    text += fmt::format("{} reads were made ahead of the program's asking\n", environment.reads_ahead);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    text += fmt::format("run {}: {} launches", i + 1, runs[i].notes);
    text += runs[i].plan ? explain(*runs[i].plan) : fmt::format(", one by one: {}\n", runs[i].why_plain);
  }
  for (const auto& plan : plans) {
    if (std::ranges::count(runs, plan, &RunRecord::plan) != 0) continue;
    text += fmt::format("a plan of earlier submits, replayed {} times: {} launches{}", plan->replays(),
                        plan->notes(), explain(*plan));
  }
  text += total_refusals(plans);
  for (const auto& [key, reason] : environment.calls.refusals())
    text += fmt::format("call {} {}, and runs on every submit\n", key, reason);
  if (counts.bypasses != 0) {
    text += fmt::format(
        "{} times a scope's work went straight to the default stream, because other code could see it. "
        "If all other GPU work goes through this batch, declare that with BatchOptions::exclusive.\n",
        counts.bypasses);
    for (const auto& [work, count] : environment.bypassed) text += fmt::format("  {} x {}\n", count, work);
  }
  return text;
}

std::string graphviz(std::span<const RunRecord> runs) {
  std::string text = "digraph batch {\n  node [shape=box];\n";
  for (std::size_t i = 0; i < runs.size(); ++i) {
    text += fmt::format("  subgraph cluster_{} {{\n    label=\"run {}\";\n", i, i + 1);
    text += runs[i].plan ? draw(runs[i].plan->schedule(), i)
                         : fmt::format("    r{} [label=\"{} plain launches\"];\n", i, runs[i].notes);
    text += "  }\n";
  }
  return text + "}\n";
}

}  // namespace ptxbind::detail
