#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "sim/machine/block.hpp"

namespace ptxbind::sim {

/// Runs launches, with their blocks spread over host threads.
class Processor {
 public:
  explicit Processor(std::size_t threads) : pools_(threads) {}

  /// Returns when the grid has finished. Throws its first fault.
  void run(const Launch& launch, const Memory& memory);

  std::uint64_t thread_instructions() const { return thread_instructions_; }

 private:
  std::vector<WarpPool> pools_;  ///< one for each host thread
  std::uint64_t thread_instructions_ = 0;
};

}  // namespace ptxbind::sim
