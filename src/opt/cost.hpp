// Which legal schedules are worth making. What this cannot foresee, the batch finds by timing them.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>

#include "ir/passes/fusion.hpp"
#include "opt/launch_graph.hpp"

namespace ptxbind::opt {

struct Gpu {
  int multiprocessors = 1;
  bool has_dependent_launch = false;
};

inline constexpr std::size_t most_launches_in_a_cluster = 32;
inline constexpr std::size_t most_kernels_in_a_schedule = 64;
inline constexpr std::size_t most_kernels_to_time = 256;

/// What a cluster that is not large adds to a schedule's time.
inline constexpr float small_cluster_microseconds = 3;

/// Whether a launch takes half of the threads or blocks that the GPU can hold, or more. Its time is then that
/// of its own work, and no longer the latency of a launch.
inline bool is_large(const Node& node, const Gpu& gpu) {
  constexpr double resident_threads = 2048, resident_blocks = 32;
  const double share = std::max(ir::volume(node.shape.block) / resident_threads, 1 / resident_blocks);
  return !node.is_call && 2 * share * ir::volume(node.shape.grid) >= gpu.multiprocessors;
}

inline bool has_large_launch(const LaunchGraph& graph, const Gpu& gpu) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) { return is_large(node, gpu); });
}

/// The block with which so many threads reach every multiprocessor. Each has its own cache and its own way to
/// memory, so a thread's loop runs faster with few neighbours.
inline std::uint64_t block_to_fill_gpu(double threads, const Gpu& gpu) {
  constexpr std::uint64_t warp = 32;
  return std::max(warp, std::bit_floor(static_cast<std::uint64_t>(threads / gpu.multiprocessors)));
}

/// A compilation cannot be interrupted, and a batch's destructor waits for it.
inline std::optional<ir::Refusal> refuse_long_kernel(const ir::Program& program) {
  constexpr std::size_t longest = 20'000;
  if (ir::length_of(program) <= longest) return {};
  return ir::Refusal{"it would take too long to compile again", ir::Obstacle::size};
}

/// Whether independent chains should run side by side, and not one after the other in each thread. That
/// shortens every thread, but pays only while many multiprocessors stay free for the next kernel to start on.
inline bool gains_by_merging(const ir::Shape& shape, std::size_t chains, const Gpu& gpu) {
  return 2 * ir::volume(shape.grid) * static_cast<double>(chains) <= gpu.multiprocessors;
}

}  // namespace ptxbind::opt
