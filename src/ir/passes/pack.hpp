// Puts independent launches of any kernels and shapes in one, and gives each a range of its blocks.
#pragma once

#include <span>

#include "ir/passes/stage_cache.hpp"

namespace ptxbind::ir {

/// The block that these launches can share. Those that have another must be able to take any shape. Refuses
/// if there is none, or one of them cannot be part of another kernel.
Extents common_block(std::span<const Stage> parts, StageCache& cache);

/// The caller must have shown that they are independent.
Stage packed(std::span<const Stage> parts, StageCache& cache);

}  // namespace ptxbind::ir
