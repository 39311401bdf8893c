#pragma once

#include <cstdint>

#include <ptxbind/launch.hpp>

#include "driver/api.hpp"
#include "ir/kernel.hpp"

namespace ptxbind::detail {

inline bool is_within(const Dim3& extents, const Dim3& limit) {
  return extents.x - 1 < limit.x && extents.y - 1 < limit.y && extents.z - 1 < limit.z;
}

// These two take extents that have been checked, and so cannot overflow.

inline std::uint64_t volume(const Dim3& extents) { return extents.x * extents.y * extents.z; }

inline ir::Extents narrow(const Dim3& extents) {
  return {static_cast<std::uint32_t>(extents.x), static_cast<std::uint32_t>(extents.y),
          static_cast<std::uint32_t>(extents.z)};
}

/// A launch's geometry once it has been checked against the kernel's and the device's limits.
struct Shape {
  ir::Extents grid{1, 1, 1};
  ir::Extents block{1, 1, 1};
  ir::Extents cluster{1, 1, 1};
  std::uint32_t shared_bytes = 0;
  bool cooperative = false;

  bool has_attributes() const { return cooperative || (cluster[0] | cluster[1] | cluster[2]) != 1; }
  bool operator==(const Shape&) const = default;
};

/// Fills in up to two, and gives their number.
unsigned write_attributes(const Shape& shape, cuda::LaunchAttribute* attributes);

/// Hands a launch to the driver. The function's context must be current.
/// cuLaunchKernelEx takes 30 ns less than cuLaunchKernel, with or without attributes.
inline cuda::Status enqueue(cuda::Function function, const Shape& shape, cuda::Stream stream,
                            void** arguments) {
  const auto& [grid, block, cluster, shared_bytes, cooperative] = shape;
  cuda::LaunchConfig config{
      {grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]}, shared_bytes, stream, nullptr, 0};
  if (!shape.has_attributes()) [[likely]]
    return driver::api().cuLaunchKernelEx.attempt(&config, function, arguments, nullptr);
  cuda::LaunchAttribute attributes[2];
  config.attributes = attributes;
  config.attribute_count = write_attributes(shape, attributes);
  return driver::api().cuLaunchKernelEx.attempt(&config, function, arguments, nullptr);
}

}  // namespace ptxbind::detail
