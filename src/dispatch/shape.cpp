#include "dispatch/shape.hpp"

#include <algorithm>
#include <bit>

#include <ptxbind/launch.hpp>

#include "driver/api.hpp"

namespace ptxbind::detail {

Dim3 tile_for(Dim3 elements, std::uint64_t threads) {
  constexpr std::uint64_t warp = 32;
  constexpr std::uint64_t deepest_block = 64;
  constexpr std::uint64_t most_blocks = 65535;  // on y and z
  const auto fit = [](std::uint64_t extent, std::uint64_t room) {
    return std::bit_ceil(std::clamp<std::uint64_t>(extent, 1, room));
  };
  threads = std::bit_floor(threads);
  // First what a long y or z axis needs to fit the grid at all.
  std::uint64_t z = fit(blocks_for(elements.z, most_blocks), std::min(threads, deepest_block));
  std::uint64_t y = fit(blocks_for(elements.y, most_blocks), threads / z);
  std::uint64_t x = fit(elements.x, std::min(warp, threads / (y * z)));
  y = fit(elements.y, threads / (x * z));
  x = fit(elements.x, threads / (y * z));
  z = fit(elements.z, std::min(threads / (x * y), deepest_block));
  return {x, y, z};
}

unsigned write_attributes(const Shape& shape, cuda::LaunchAttribute* attributes) {
  const ir::Extents& cluster = shape.cluster;
  unsigned count = 0;
  if (shape.cooperative) attributes[count++] = {cuda::launch_cooperative, {1}};
  if (cluster != ir::Extents{1, 1, 1})
    attributes[count++] = {cuda::launch_cluster, {cluster[0], cluster[1], cluster[2]}};
  return count;
}

}  // namespace ptxbind::detail
