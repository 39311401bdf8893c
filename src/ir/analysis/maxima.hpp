// Recognises a kernel whose only effect is an atomic maximum of the floats that its loops go over.
#pragma once

#include <vector>

#include "ir/analysis/arguments.hpp"

namespace ptxbind::ir {

/// A loop of one block, whose rounds pass no loaded value on but through running maxima.
struct MaximumLoop {
  struct Maximum {
    Value before;  ///< a phi
    Value after;   ///< what the round makes of it
  };

  BlockId block = no_block;
  std::vector<Maximum> maxima{};
  std::vector<bool> is_counting{};  ///< for each operation: whether it is needed without the maxima
};

struct Maxima {
  std::vector<MaximumLoop> loops{};
  std::vector<Slot> starts{};  ///< the arguments that the maxima start from
};

/// The bits of +infinity. Floats up to it are ordered as their bits are, and none is negative or a NaN.
inline constexpr std::uint32_t largest_ordered_float = 0x7f800000;

bool is_atomic_maximum(const Operation& operation);

/// If it returns, and no start's bits pass `largest_ordered_float`, then runs of the kernel that share the
/// loops' rounds among them together leave what one whole run does. The caller must see to it that the kernel
/// loads nothing from the buffers of its atomics.
Maxima find_maxima(const Program& program);

}  // namespace ptxbind::ir
