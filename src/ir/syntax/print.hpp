#pragma once

#include <string>

#include "ir/syntax/module.hpp"

namespace ptxbind::ir {

/// PTX text that assembles to the same code. Debug sections are left out; source lines are kept.
std::string print(const Module& module);

/// One instruction, without indentation or a line end.
std::string print(const Instruction& instruction);

}  // namespace ptxbind::ir
