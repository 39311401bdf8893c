#pragma once

#include <span>
#include <vector>

#include "ir/analysis/flow.hpp"
#include "ir/effects.hpp"

namespace ptxbind::ir {

/// A load, a store or an atomic that may go through some of a kernel's pointers.
struct PointerAccess {
  const Flow::Step* step = nullptr;
  std::vector<std::uint32_t> pointers{};  ///< indices into the caller's slots
  Access access{};
};

/// All that a kernel does to memory that outlives it. Refuses a kernel that may do more than that.
std::vector<PointerAccess> trace_accesses(const Flow& flow, std::span<const Slot> pointers);

/// The sum of the accesses through each of `count` pointers.
std::vector<Access> summarize(std::span<const PointerAccess> accesses, std::size_t count);

}  // namespace ptxbind::ir
