#include "opt/strategy.hpp"

#include <algorithm>

namespace ptxbind::opt {

using ir::Signal;

std::string to_string(const Strategy& strategy) {
  std::string text = strategy.in_parallel ? "parallel branches" : "chain";
  if (strategy.merge) text += ", merge";
  if (strategy.fuse) text += ", fuse";
  if (strategy.reach > Reach::one_shape) text += " across shapes";
  if (strategy.reach > Reach::any_shape)
    text += strategy.reach == Reach::stencils ? " and stencils" : " and reductions";
  if (strategy.bake) text += strategy.hoist ? ", bake" : ", bake without hoisting";
  if (strategy.doubts_merging) text += ", chains the other way";
  if (strategy.splits_blocks) text += ", smaller blocks";
  if (strategy.signal)
    text += strategy.signal == Signal::early ? ", early dependent launch" : ", dependent launch";
  return text;
}

std::vector<Strategy> strategies_to_time(const Allowed& allowed) {
  // No rewrite wins at every size, so each is left out of one strategy. To offer another way to group
  // launches, add a member to Strategy and a line here.
  const auto usual_but = [](const auto& change) {
    Strategy strategy{
        .merge = true, .fuse = true, .bake = true, .reach = Reach::reductions, .signal = Signal::early};
    change(strategy);
    return strategy;
  };
  const Strategy candidates[] = {
      usual_but([](Strategy& /*same*/) {}),
      usual_but([](Strategy& other) { other.signal = Signal::at_exit; }),
      usual_but([](Strategy& other) { other.splits_blocks = true; }),
      usual_but([](Strategy& other) {
        other.splits_blocks = true;
        other.signal = Signal::at_exit;
      }),
      usual_but([](Strategy& other) {
        other.bake = false;
        other.signal = Signal::at_exit;
      }),
      usual_but([](Strategy& other) { other.in_parallel = true; }),
      usual_but([](Strategy& other) { other.doubts_merging = true; }),
      usual_but([](Strategy& other) { other.hoist = false; }),
      usual_but([](Strategy& other) { other.reach = Reach::stencils; }),
      usual_but([](Strategy& other) { other.reach = Reach::any_shape; }),
      usual_but([](Strategy& other) { other.reach = Reach::one_shape; }),
      {.merge = true, .bake = true, .signal = Signal::early},
      {.fuse = true, .bake = true, .signal = Signal::early},
      {.in_parallel = true},
  };
  std::vector<Strategy> strategies;
  for (Strategy strategy : candidates) {
    strategy.merge = strategy.merge && allowed.merge;
    strategy.fuse = strategy.fuse && allowed.fuse;
    strategy.bake = strategy.bake && allowed.bake;
    strategy.splits_blocks = strategy.splits_blocks && strategy.bake;
    if (!strategy.fuse)
      strategy.reach = std::min(strategy.reach, strategy.merge ? Reach::any_shape : Reach::one_shape);
    if (!allowed.dependent_launch) strategy.signal.reset();
    if (strategy != Strategy{} && std::ranges::count(strategies, strategy) == 0)
      strategies.push_back(strategy);
  }
  return strategies;
}

std::vector<Strategy> groupings_to_time(const Allowed& allowed) {
  std::vector<Strategy> groupings;
  for (Strategy strategy : strategies_to_time(allowed)) {
    strategy.bake = allowed.bake;
    strategy.hoist = true;
    strategy.in_parallel = strategy.splits_blocks = false;
    if (allowed.dependent_launch) strategy.signal = Signal::early;
    strategy.large_clusters_wait = false;
    if (std::ranges::count(groupings, strategy) == 0) groupings.push_back(strategy);
  }
  return groupings;
}

Strategy safest_strategy(const Allowed& allowed) {
  Strategy strategy = strategies_to_time(allowed).front();
  // An early signal can lose, and only timing shows where.
  if (strategy.signal) strategy.signal = Signal::at_exit;
  return strategy;
}

}  // namespace ptxbind::opt
