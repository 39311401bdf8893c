#pragma once

#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// The program as PTX. What no pass has changed comes out as the same instructions in the same order, with
/// other names for registers and labels. Equal programs give equal text.
Module lower(const Program& program);

}  // namespace ptxbind::ir
