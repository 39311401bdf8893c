#include "batch/replay.hpp"

namespace ptxbind::detail {
namespace {

// Patching and launching a step takes the host about a quarter of the least time that the GPU needs for it.
// So a long schedule starts with a short graph, and each graph covers the preparation of the next.
constexpr std::size_t first_graph_steps = 8;
constexpr std::size_t growth = 4;
constexpr std::size_t longest_single_graph = 32;

bool try_to_prepare(StepGraph& graph, const Run& run, Context& context, KeyedCalls& calls) {
  try {
    graph.prepare(run, context, calls);
    return true;
  } catch (...) {
    return false;  // The plain launches that follow report the failure, if it is more than the graph's.
  }
}

}  // namespace

Replay::Replay(Schedule schedule) : schedule_(std::move(schedule)), is_rewritten_(schedule_.is_rewritten()) {
  std::span<const Step> rest = schedule_.steps;
  for (std::size_t steps = first_graph_steps; !rest.empty(); steps *= growth) {
    const std::size_t taken = rest.size() <= std::max(2 * steps, longest_single_graph) ? rest.size() : steps;
    graphs_.emplace_back(rest.first(taken), schedule_.steps.size() - rest.size());
    rest = rest.subspan(taken);
  }
}

bool Replay::launch(Run& run, const StreamState& stream, KeyedCalls& calls) {
  bool is_sound = true;
  for (StepGraph& graph : graphs_) {
    is_sound = is_sound && try_to_prepare(graph, run, stream.context(), calls);
    if (is_sound) {
      graph.start(stream);
      continue;
    }
    for (const Step& step : graph.steps()) {
      for (const std::uint32_t note : step.notes) run.launch_plainly(run.notes()[note], stream);
    }
  }
  return is_sound;
}

}  // namespace ptxbind::detail
