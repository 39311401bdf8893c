// Several independent launches of one kernel as a single launch. Their grids are stacked along one axis.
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
  bool operator==(const Stacking&) const = default;
};

struct StackedGrids {
  Stacking stacking{};
  Extents grid{};                      ///< to launch the merged kernel with
  std::vector<std::uint32_t> table{};  ///< its second argument; empty where it has none
};

/// Stacks the grids so that the fewest blocks are idle. Refuses where that passes CUDA's limits on a grid, or
/// leaves most of many blocks idle.
Result<StackedGrids> stack_grids(std::span<const Extents> grids);

/// A kernel that does the work of `stacking.count` launches with blocks of `block` and the same shared bytes,
/// in no particular order. Each sees its own arguments, `%ctaid` and `%nctaid`. The name stays as it is.
///
/// The first parameter is an array of the launches' argument blocks,
/// `argument_layout(entry(kernel)).stride()` bytes apart (and one byte long if they are empty). The second,
/// if any, is `StackedGrids::table`.
///
/// Refuses clusters, special registers that describe the launch as a whole, callees that ask where in the
/// grid they are, rounding that the assembler is free to choose, and arguments past `argument_limit`.
Result<Module> merge(Module kernel, const Stacking& stacking, const Extents& block);

}  // namespace ptxbind::ir
