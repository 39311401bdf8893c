// What the host functions of the reductions share.
#pragma once

#include <algorithm>
#include <array>

#include <ptxbind/kernels/reductions.hpp>
#include <ptxbind/launch.hpp>

#include "dispatch/self_contained.hpp"
#include "parameters.hpp"

namespace ptxbind::bundled::untyped {

/// A short input is bound by latency, so a thread gets only a few elements until the GPU is full.
inline std::uint64_t blocks_for_products(std::uint64_t count, std::uint64_t element_size) {
  const std::uint64_t thread_elements = element_size > 8 ? 2 : 4;
  return std::clamp<std::uint64_t>(detail::blocks_for(count, reduction_block * thread_elements), 1,
                                   reduction_max_blocks);
}

/// With only one input, one block does this much in less time than it takes to join several blocks' totals.
inline std::uint64_t blocks_for_elements(std::uint64_t count, std::uint64_t element_size) {
  return count <= 32'768 / std::max<std::uint64_t>(element_size, 4)
             ? 1
             : blocks_for_products(count, element_size);
}

/// The launch of a kernel that is built on reduction.cuh, and its stream's scratch memory.
class Reduction {
 public:
  Reduction(const Module& module, std::uint64_t blocks, Queue queue)
      : launch_{.grid = blocks, .block = reduction_block, .queue = queue},
        scratch_(blocks > 1 ? detail::scratch(queue, sizeof(ReductionScratch)) : detail::Memory()) {
    detail::mark_self_contained(module);
  }

  const Launch& launch() const { return launch_; }
  Ptr<void> scratch() const { return Ptr<void>(scratch_.reference()); }

 private:
  Launch launch_;
  detail::Memory scratch_;
};

/// The public function, for messages.
inline const char* name_of(const Extreme& extreme) {
  constexpr std::array values{"min", "max", "max_magnitude"};
  constexpr std::array positions{"argmin", "argmax", "argmax_magnitude"};
  return (extreme.answer == Answer::value ? values : positions).at(static_cast<std::size_t>(extreme.goal));
}

}  // namespace ptxbind::bundled::untyped
