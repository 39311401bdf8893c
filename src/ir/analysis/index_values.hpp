// Which of a kernel's integers steer it, as opposed to being its data.
#pragma once

#include <vector>

#include "ir/analysis/arguments.hpp"

namespace ptxbind::ir {

/// Whether each value leads to an address or a branch through integer arithmetic alone.
std::vector<bool> find_index_values(const Program& program);

/// The integers among the arguments that lead to an address or a branch, such as the sizes in a struct. Their
/// `bits` are 0.
std::vector<Constant> find_index_arguments(const Program& program);

}  // namespace ptxbind::ir
