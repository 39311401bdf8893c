#include "opt/strategy.hpp"

#include <algorithm>

namespace ptxbind::opt {

using ir::Signal;

std::string to_string(const Strategy& strategy) {
  std::string text = strategy.in_parallel ? "parallel branches" : "chain";
  if (strategy.merge) text += ", merge";
  if (strategy.fuse) text += ", fuse";
  if (strategy.bake) text += ", bake";
  if (strategy.signal)
    text += strategy.signal == Signal::early ? ", early dependent launch" : ", dependent launch";
  return text;
}

std::vector<Strategy> strategies_to_time(const Allowed& allowed) {
  // No rewrite wins at every size, so each is left out of one strategy.
  constexpr Strategy candidates[] = {
      {.merge = true, .fuse = true, .bake = true, .signal = Signal::early},
      {.merge = true, .fuse = true, .bake = true, .signal = Signal::at_exit},
      {.merge = true, .fuse = true, .bake = true, .in_parallel = true, .signal = Signal::early},
      {.merge = true, .bake = true, .signal = Signal::early},
      {.merge = true, .fuse = true, .signal = Signal::early},
      {.fuse = true, .bake = true, .signal = Signal::at_exit},
      {.in_parallel = true},
  };
  std::vector<Strategy> strategies;
  for (Strategy strategy : candidates) {
    strategy.merge = strategy.merge && allowed.merge;
    strategy.fuse = strategy.fuse && allowed.fuse;
    strategy.bake = strategy.bake && allowed.bake;
    if (!allowed.dependent_launch) strategy.signal.reset();
    if (strategy != Strategy{} && std::ranges::count(strategies, strategy) == 0)
      strategies.push_back(strategy);
  }
  return strategies;
}

Strategy safest_strategy(const Allowed& allowed) {
  Strategy strategy = strategies_to_time(allowed).front();
  // An early signal can double the time of a grid of many short blocks, and only timing shows where.
  if (strategy.signal) strategy.signal = Signal::at_exit;
  return strategy;
}

}  // namespace ptxbind::opt
