// The analysis behind `footprints`, in the detail that fusion needs.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/analysis/affine.hpp"
#include "ir/footprint.hpp"

namespace ptxbind::ir {

/// A load or a store through one of the caller's pointers.
struct ElementAccess {
  std::uint32_t pointer = 0;
  std::optional<Footprint> bytes{};  ///< empty if the address is not known; other threads may touch them too
  std::size_t position = 0;          ///< in the kernel's body, where `bytes` is known
};

struct Elementwise {
  Module kernel{};  ///< its rounding pinned and its argument loads split
  AffineFacts facts{};
  std::vector<ElementAccess> accesses{};
  std::vector<PointerUse> uses{};  ///< one for each pointer
};

/// Refuses as `footprints` does.
Elementwise analyze_elementwise(Module kernel, std::span<const Slot> pointers, const Shape& shape);

}  // namespace ptxbind::ir
