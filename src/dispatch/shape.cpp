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

cuda::Status enqueue(cuda::Function function, const Shape& shape, cuda::Stream stream, void** arguments) {
  const auto& [grid, block, cluster, shared_bytes, cooperative] = shape;
  if (!shape.has_attributes()) [[likely]] {
    return driver::api().cuLaunchKernel.attempt(function, grid[0], grid[1], grid[2], block[0], block[1],
                                                block[2], shared_bytes, stream, arguments, nullptr);
  }
  cuda::LaunchAttribute attributes[2];
  cuda::LaunchConfig config{
      {grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]}, shared_bytes, stream, attributes, 0};
  if (cooperative != 0) attributes[config.attribute_count++] = {cuda::launch_cooperative, {1}};
  if (cluster != ir::Extents{1, 1, 1}) {
    attributes[config.attribute_count++] = {cuda::launch_cluster, {cluster[0], cluster[1], cluster[2]}};
  }
  return driver::api().cuLaunchKernelEx.attempt(&config, function, arguments, nullptr);
}

}  // namespace ptxbind::detail
