// The rules for variables, parameters and the heads of functions. Each refuses what breaks them.
#pragma once

#include "sim/check/names.hpp"

namespace ptxbind::sim {

void check_variable(const ir::Variable& variable, const Names& names);
void check_module_variables(const ir::Module& module, const Names& names);
void check_function_head(const ir::Function& function, ir::Version version, int sm);

}  // namespace ptxbind::sim
