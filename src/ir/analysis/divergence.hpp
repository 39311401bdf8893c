// Where the threads of a block may have parted ways.
#pragma once

#include <vector>

#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// For each of the kernel's blocks, whether one thread may get there and another of its block not, or not as
/// often. It errs on that side: whatever is loaded, but for an argument, is taken to differ between threads.
std::vector<bool> find_divergent_blocks(const Program& program);

}  // namespace ptxbind::ir
