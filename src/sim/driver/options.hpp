#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "image/target.hpp"

namespace ptxbind::sim {

/// What the simulator poses as.
struct Options {
  std::vector<int> capabilities{90};  ///< one for each device: 10 * major + minor
  image::CudaVersion cuda{13000};
  std::size_t memory_bytes = std::size_t{16} << 30;
  std::size_t threads = 1;
  std::uint32_t seed = 1;
  bool overlap = true;  ///< whether dependent launches start early
  bool gaps = true;     ///< whether allocations lie far apart
};

/// Reads `sim:sm=75/90,cuda=12.2`. Text that does not start with `sim:` gives the defaults.
Options parse_options(std::string_view text);

}  // namespace ptxbind::sim
