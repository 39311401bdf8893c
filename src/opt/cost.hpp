// Which legal schedules are worth making. What this cannot foresee, the batch finds by timing them.
#pragma once

#include <optional>

#include "ir/passes/fusion.hpp"

namespace ptxbind::opt {

struct Gpu {
  int multiprocessors = 1;
  bool has_dependent_launch = false;
};

inline constexpr std::size_t most_launches_in_a_cluster = 32;
inline constexpr std::size_t most_kernels_in_a_schedule = 64;

/// A compilation cannot be interrupted, and a batch's destructor waits for it.
inline std::optional<ir::Refusal> refuse_long_kernel(const ir::Program& program) {
  constexpr std::size_t longest = 20'000;
  if (ir::length_of(program) <= longest) return {};
  return ir::Refusal{"it would take too long to compile again", ir::Obstacle::size};
}

/// Whether independent chains should run side by side, and not one after the other in each thread. While each
/// block still gets a multiprocessor to itself, that shortens every thread at no cost.
inline bool gains_by_merging(const ir::Shape& shape, std::size_t chains, const Gpu& gpu) {
  return ir::volume(shape.grid) * static_cast<double>(chains) <= gpu.multiprocessors;
}

}  // namespace ptxbind::opt
