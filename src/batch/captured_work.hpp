// What a captured graph would do, so that two captures of a call can be compared.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/cuda_types.hpp"

namespace ptxbind::detail {

/// The allocations that a graph's copies and fills use. Such a node refers to the driver's record of one, and
/// using it after a free crashes the driver, even if a new allocation has the same address.
class CapturedMemory {
 public:
  /// False for host memory that the driver does not know.
  bool add(cuda::Address address);
  bool has_been_freed() const;

 private:
  std::vector<std::pair<cuda::Address, unsigned long long>> ids_;
};

struct CapturedWork {
  std::size_t nodes = 0;
  std::string contents{};             ///< equal for two graphs that do the same
  const char* refusal = nullptr;      ///< why it cannot be replayed, as a clause about the call
  bool can_run_once = true;           ///< false if it uses host memory that may be gone by now
  bool overlaps_its_kernels = false;  ///< by programmatic dependent launch
  CapturedMemory memory{};
};

/// Needs a driver for CUDA 12.4, before which a kernel's parameters cannot be read.
CapturedWork examine_capture(cuda::Graph graph);

/// The nodes that follow no other.
std::vector<cuda::GraphNode> roots_of(cuda::Graph graph);

}  // namespace ptxbind::detail
