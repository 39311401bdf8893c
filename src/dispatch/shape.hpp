#pragma once

#include <cstdint>

#include "base/cuda_types.hpp"
#include "ir/kernel.hpp"

namespace ptxbind::detail {

/// A launch's geometry once it has been checked against the kernel's and the device's limits.
struct Shape {
  ir::Extents grid{1, 1, 1};
  ir::Extents block{1, 1, 1};
  ir::Extents cluster{1, 1, 1};
  std::uint32_t shared_bytes = 0;
  std::uint32_t cooperative = 0;  ///< not a bool: with no padding, shapes compare as bytes

  bool has_attributes() const { return cooperative != 0 || (cluster[0] | cluster[1] | cluster[2]) != 1; }
  bool operator==(const Shape&) const = default;
};

/// Hands a launch to the driver. The function's context must be current.
cuda::Status enqueue(cuda::Function function, const Shape& shape, cuda::Stream stream, void** arguments);

}  // namespace ptxbind::detail
