// What a captured graph would do, so that two captures of a call can be compared.
#pragma once

#include <string>
#include <vector>

#include "base/cuda_types.hpp"

namespace ptxbind::detail {

struct CapturedWork {
  std::size_t nodes = 0;
  std::string contents{};             ///< equal for two graphs that do the same
  const char* refusal = nullptr;      ///< why it cannot be replayed, as a clause about the call
  bool can_run_once = true;           ///< false if it uses host memory that may be gone by now
  bool overlaps_its_kernels = false;  ///< by programmatic dependent launch
};

/// Needs a driver for CUDA 12.4, before which a kernel's parameters cannot be read.
CapturedWork examine_capture(cuda::Graph graph);

/// The nodes that follow no other.
std::vector<cuda::GraphNode> roots_of(cuda::Graph graph);

}  // namespace ptxbind::detail
