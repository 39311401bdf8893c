#include "opt/shuffle.hpp"

#include <random>

#include "base/hash.hpp"

namespace ptxbind::opt {
namespace {

template <class T>
T any_of(const std::vector<T>& choices, std::mt19937_64& random) {
  return choices[random() % choices.size()];
}

Variant any_variant(std::mt19937_64& random) {
  constexpr Measurement with_room_for_a_cap{.registers = 48};
  Variant variant = any_of(variants_to_time(), random);
  for (auto rounds = random() % 3; rounds > 0; --rounds) {
    const std::vector<Variant> nearby = refinements(variant, with_room_for_a_cap);
    if (!nearby.empty()) variant = any_of(nearby, random);
  }
  variant.reverses = random() % 4 == 0;
  return variant;
}

}  // namespace

Schedule shuffled_schedule(Scheduler& scheduler, const Allowed& allowed, std::uint64_t seed) {
  const LaunchGraph& graph = *scheduler.graph();
  for (const Node& node : graph.nodes) seed = stable_hash(node.name, seed + node.shape.grid[0]);
  std::mt19937_64 random(seed);
  Strategy strategy = any_of(strategies_to_time(allowed), random);
  // The widest reach is in few strategies, and has the most that could go wrong.
  if (strategy.fuse && random() % 2 == 0) strategy.reach = Reach::stencils;
  Schedule schedule = scheduler.schedule(strategy);
  for (Cluster& cluster : schedule.clusters) {
    if (!allowed.bake || random() % 3 == 0) continue;
    Variant variant = any_variant(random);
    if (random() % 2 == 0) variant.signal = cluster.variant.signal;
    if (std::optional<Cluster> varied = scheduler.vary(cluster, variant)) cluster = *std::move(varied);
  }
  connect(schedule, graph);
  return schedule;
}

}  // namespace ptxbind::opt
