// A `mul`, `add` or `sub` with no rounding modifier is bare: the assembler may contract it with a neighbour
// and round once. Whether it does depends on the code around them, which a rewrite changes.
#pragma once

#include "ir/flow.hpp"

namespace ptxbind::ir {

/// Refuses a kernel in which a bare product may reach a bare sum, or be scaled by a small power of two. In
/// any other kernel each bare instruction rounds on its own, to nearest.
void require_settled_rounding(const Flow& flow);

/// Checks that, then gives each bare instruction `.rn`, so that no later change can make the assembler
/// contract it.
void pin_rounding(Module& kernel);

}  // namespace ptxbind::ir
