#include "batch/explain.hpp"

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
  const Schedule& schedule = plan.schedule();
  std::string text = fmt::format(" in {} steps ({})\n", schedule.steps.size(), schedule.name);
  for (std::size_t i = 0; i < schedule.steps.size(); ++i) {
    text += fmt::format("  {}. {}\n", i + 1, schedule.steps[i].title);
    for (const std::string& remark : schedule.steps[i].remarks) text += fmt::format("       {}\n", remark);
  }
  for (const std::string& remark : plan.remarks()) text += fmt::format("  {}\n", remark);
  return text;
}

std::string draw(const Schedule& schedule, std::size_t run) {
  std::string text;
  for (std::size_t i = 0; i < schedule.steps.size(); ++i) {
    const Step& step = schedule.steps[i];
    std::string label = escaped(step.title) + "\\l";
    for (const std::string& remark : step.remarks) label += "  " + escaped(remark) + "\\l";
    text += fmt::format("    r{}s{} [label=\"{}\"];\n", run, i, label);
    for (const std::uint32_t earlier : step.after) {
      text += fmt::format("    r{0}s{1} -> r{0}s{2}{3};\n", run, earlier, i,
                          step.waits_itself ? " [style=dashed]" : "");
    }
  }
  return text;
}

}  // namespace

std::string explain(const Workshop& workshop, std::span<const RunRecord> runs) {
  const BatchCounts& counts = workshop.counts;
  std::string text = fmt::format(
      "{} submits: {} replays ({} rewritten), {} plain runs, {} new plans, {} fallbacks\n{} launches noted, "
      "{} run\n",
      counts.submits, counts.replays, counts.rewritten_replays, counts.plain_runs, counts.new_plans,
      counts.fallbacks, counts.launches_noted, counts.launches_run);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    text += fmt::format("run {}: {} launches", i + 1, runs[i].notes);
    text += runs[i].plan ? explain(*runs[i].plan) : fmt::format(", one by one: {}\n", runs[i].why_plain);
  }
  for (const auto& [key, reason] : workshop.calls.refusals())
    text += fmt::format("call {} {}, and runs on every submit\n", key, reason);
  if (counts.bypasses != 0) {
    text += fmt::format(
        "{} times a scope's work went straight to the default stream, because other code could see it. "
        "If all other GPU work goes through this batch, declare that with BatchOptions::exclusive.\n",
        counts.bypasses);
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
