// The limits of each generation of GPU.
#pragma once

#include <cstddef>

#include "sim/machine/launch.hpp"

namespace ptxbind::sim {

inline constexpr std::uint32_t max_threads_per_block = 1024;
inline constexpr Extent max_block{1024, 1024, 64};
inline constexpr Extent max_grid{0x7fff'ffff, 65535, 65535};
inline constexpr std::size_t default_shared_limit = 48 * 1024;
inline constexpr std::size_t texture_alignment = 512;
inline constexpr std::size_t texture_pitch_alignment = 32;

struct Device {
  int sm = 0;
  std::size_t shared_per_block = 0;  ///< for a kernel that opts in
  std::size_t threads_per_multiprocessor = 0;
  std::size_t blocks_per_multiprocessor = 0;

  static Device of_capability(int sm);

  /// A `CU_DEVICE_ATTRIBUTE_*`.
  int attribute(int which) const;

  /// How many blocks one multiprocessor holds.
  std::size_t occupancy(std::size_t threads, std::size_t shared_bytes) const;
};

}  // namespace ptxbind::sim
