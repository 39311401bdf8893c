#pragma once

#include <string_view>

#include "ir/index.hpp"
#include "ir/result.hpp"
#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// A kernel with the functions and variables that it names, in time that depends on those alone.
///
/// What is not understood stays as it is. An unknown instruction may read or write any of its registers, so
/// those remain variables, as do vector registers. Only PTX that no assembler would take is refused.
Result<Program> lift(const Index& index, std::string_view kernel);

/// Of a module with one kernel.
Result<Program> lift(const Module& module);

}  // namespace ptxbind::ir
