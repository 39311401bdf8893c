#pragma once

#include "ir/syntax/module.hpp"

namespace ptxbind::ir {

/// Refuses a rewritten kernel in which the assembler might work out an approximate instruction, or an integer
/// division by zero, from constants. Its answer need not have the bits that the GPU's would.
void require_exact_folding(const Module& kernel);

}  // namespace ptxbind::ir
