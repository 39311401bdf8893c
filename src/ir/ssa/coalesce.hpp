#pragma once

#include <vector>

#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// For each value, the one whose register it shares. Values that phis and fallbacks join share a register,
/// and need no moves, if none of them is live where another is set. That holds for whatever came from one
/// register and was not rewritten, so the assembler gets such code as it was.
std::vector<Value> coalesce(const Program& program);

}  // namespace ptxbind::ir
