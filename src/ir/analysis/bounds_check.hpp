#pragma once

#include <optional>
#include <vector>

#include "ir/analysis/indices.hpp"

namespace ptxbind::ir {

/// The `if (i >= n) return` that a kernel begins with. Before it, the kernel only computes integers.
struct BoundsCheck {
  BlockId block = no_block;  ///< which ends in the check
  BlockId body = no_block;   ///< where the other threads go on

  /// A thread leaves if any of these is not negative, so none does if there is none. They have no terms but
  /// the thread's indices, so those of two launches of one shape can be compared.
  std::vector<IndexExpression> margins{};
};

/// Empty if there is none, or its condition is not understood.
std::optional<BoundsCheck> find_bounds_check(const Program& program, Indices& indices);

/// The entry, and each block that control then falls into with no branch and from nowhere else.
std::vector<BlockId> opening_blocks(const Procedure& procedure);

/// Whether it neither touches memory, apart from the arguments, nor waits or calls.
bool only_computes(const Operation& operation);

}  // namespace ptxbind::ir
