#include "ir/passes/stacking.hpp"

#include <algorithm>
#include <optional>

namespace ptxbind::ir {
namespace {

constexpr std::array<std::uint64_t, 3> grid_limits{0x7fffffff, 65535, 65535};
constexpr double negligible_idle_blocks = 1024;  // a GPU retires these within the time of one launch

std::optional<StackedGrids> stack_along(std::span<const Extents> grids, std::uint32_t axis) {
  StackedGrids stacked{.stacking = {.count = static_cast<std::uint32_t>(grids.size()), .axis = axis}};
  for (const Extents& grid : grids) {
    stacked.table.insert(stacked.table.end(), {grid[0], grid[1], grid[2], stacked.grid[axis]});
    stacked.stacking.is_flat &= grid[axis] == 1;
    for (std::uint32_t each = 0; each < grid.size(); ++each) {
      const std::uint64_t extent = each == axis ? std::uint64_t{stacked.grid[each]} + grid[each]
                                                : std::max(stacked.grid[each], grid[each]);
      if (grid[each] == 0 || extent > grid_limits[each]) return std::nullopt;
      stacked.grid[each] = extent;
      stacked.stacking.is_ragged |= each != axis && grid[each] != grids[0][each];
    }
  }
  if (!stacked.stacking.has_table()) stacked.table.clear();
  return stacked;
}

}  // namespace

Result<StackedGrids> stack_grids(std::span<const Extents> grids) {
  const auto cost = [](const StackedGrids& each) { return std::pair(volume(each.grid), each.table.size()); };
  std::optional<StackedGrids> best;
  for (const std::uint32_t axis : {2, 1, 0}) {
    auto stacked = stack_along(grids, axis);
    if (stacked && (!best || cost(*stacked) < cost(*best))) best = std::move(stacked);
  }
  if (!best || grids.empty()) return Refusal{"the grids do not fit in one", Obstacle::size};
  double busy = 0;
  for (const Extents& grid : grids) busy += volume(grid);
  if (volume(best->grid) - busy > std::max(busy, negligible_idle_blocks)) {
    return Refusal{"the grids differ so much that most blocks would be idle", Obstacle::launch_shape};
  }
  return *std::move(best);
}

}  // namespace ptxbind::ir
