// A `mul`, `add` or `sub` with no rounding modifier is bare: the assembler may contract it with a neighbour
// and round once. Whether it does depends on the code around them, which a rewrite changes.
#pragma once

#include "ir/syntax/module.hpp"

namespace ptxbind::ir {

/// Gives each bare instruction `.rn`, so that no later change can make the assembler contract it.
/// Refuses a kernel in which it might already: where a bare product may reach a bare sum, or be scaled by a
/// small power of two. In any other, each rounds to nearest on its own, so pinning changes nothing.
void pin_rounding(Module& kernel);

}  // namespace ptxbind::ir
