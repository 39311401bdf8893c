#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "sim/machine/program.hpp"

namespace ptxbind::sim {

class Heap;

using Extent = std::array<std::uint32_t, 3>;

constexpr std::uint64_t volume(const Extent& extent) {
  return std::uint64_t{extent[0]} * extent[1] * extent[2];
}

/// The coordinates of the `index`th element, x fastest.
constexpr Extent coordinates(std::uint64_t index, const Extent& extent) {
  return {static_cast<std::uint32_t>(index % extent[0]),
          static_cast<std::uint32_t>(index / extent[0] % extent[1]),
          static_cast<std::uint32_t>(index / extent[0] / extent[1])};
}

inline constexpr int multiprocessor_count = 8;

/// One checked launch, with its own copy of the arguments.
struct Launch {
  std::shared_ptr<const Program> program{};
  Extent grid{};
  Extent block{};
  Extent cluster{1, 1, 1};
  bool has_cluster = false;
  std::size_t dynamic_shared_bytes = 0;
  std::vector<std::byte> arguments{};
  std::size_t resident_blocks = 1;  ///< how many blocks the device would hold at once
  int device = 0;
  Address grid_workspace = 0;  ///< where a cooperative launch keeps its barrier
  Heap* heap = nullptr;
};

}  // namespace ptxbind::sim
