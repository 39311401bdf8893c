#pragma once

#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// Replaces a procedure's assignable values with temporaries, adding phis where they are needed and fallbacks
/// under guards. Blocks that cannot be reached leave the layout.
void promote(Program& program, Procedure& procedure);

}  // namespace ptxbind::ir
