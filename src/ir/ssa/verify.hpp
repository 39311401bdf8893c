#pragma once

#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// Throws an Error that names the first broken rule of the form. That is a fault of the pass that ran last.
void verify(const Program& program);

}  // namespace ptxbind::ir
