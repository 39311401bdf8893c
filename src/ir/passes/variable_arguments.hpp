// A rewritten kernel runs in a module of its own, so it reaches its first module's variables by address.
#pragma once

#include <string>
#include <vector>

#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// Gives the kernel one more pointer parameter for each module variable with state, and returns their names
/// in that order. `__constant__` memory is then read as global memory.
///
/// Refuses textures, variables that a callee names, and kernels whose bits depend on how they load.
std::vector<std::string> take_variables_as_arguments(Program& program);

}  // namespace ptxbind::ir
