// How the grids of merged launches are stacked along one axis.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/kernel.hpp"
#include "ir/result.hpp"

namespace ptxbind::ir {

/// All that a merged kernel's code assumes about the grids. It serves any grids that stack the same way.
struct Stacking {
  std::uint32_t count = 0;  ///< of launches
  std::uint32_t axis = 2;
  bool is_flat = true;  ///< each grid is one block deep on `axis`, so a block's index there names its launch
  bool is_ragged = false;  ///< the grids differ on another axis, so some blocks have nothing to do

  bool has_table() const { return !is_flat || is_ragged; }
};

struct StackedGrids {
  Stacking stacking{};
  Extents grid{};  ///< to launch the merged kernel with
  /// For each launch its grid, then its first block on the axis; or empty.
  std::vector<std::uint32_t> table{};
};

/// Stacks the grids so that the fewest blocks are idle. Refuses where that passes CUDA's limits on a grid, or
/// leaves most of many blocks idle.
Result<StackedGrids> stack_grids(std::span<const Extents> grids);

}  // namespace ptxbind::ir
