#pragma once

#include <string>

#include "ir/module.hpp"

namespace ptxbind::ir {

/// PTX text that assembles to the same code. Debug sections and line information are left out.
std::string print(const Module& module);

/// One instruction, without indentation or a line end.
std::string print(const Instruction& instruction);

}  // namespace ptxbind::ir
