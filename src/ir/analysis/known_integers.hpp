// Works out an integer operation whose inputs are all known.
#pragma once

#include <optional>
#include <span>

#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// The bits of its one result, with zeros above them. A predicate is 0 or 1. Empty for an operation that is
/// not among the usual ones, and wherever PTX leaves the result open.
std::optional<std::uint64_t> evaluate_integer(const Operation& operation,
                                              std::span<const std::uint64_t> inputs);

}  // namespace ptxbind::ir
