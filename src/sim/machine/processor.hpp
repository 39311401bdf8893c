#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <vector>

#include "sim/machine/early_start.hpp"

namespace ptxbind::sim {

/// What one host thread works with. It is kept between launches to spare them the allocations.
struct Core {
  std::list<Block> resident;
  std::list<Block> spare;
  WarpPool warps;
};

/// Runs launches, with their blocks spread over host threads.
class Processor {
 public:
  explicit Processor(std::size_t threads) : cores_(threads) {}

  std::unique_ptr<EarlyStart> start_early(const Launch& launch, const Memory& memory);

  /// Returns when the grid has finished, going on from its early start if it had one. Throws its first fault.
  void run(const Launch& launch, const Memory& memory, EarlyStart* early_start);

  std::uint64_t thread_instructions() const { return thread_instructions_; }

 private:
  std::vector<Core> cores_;
  std::uint64_t thread_instructions_ = 0;
};

}  // namespace ptxbind::sim
