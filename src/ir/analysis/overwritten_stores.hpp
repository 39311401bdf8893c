#pragma once

#include <unordered_set>

#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// The stores to global memory that the assembler might drop, once no load lies between them and another to
/// the same address.
std::unordered_set<const Operation*> find_overwritten_stores(const Program& program);

}  // namespace ptxbind::ir
