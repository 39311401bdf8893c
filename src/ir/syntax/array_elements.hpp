#pragma once

#include "ir/syntax/module.hpp"

namespace ptxbind::ir {

using StatementParser = std::vector<Statement> (*)(std::string_view text);

/// Turns each `array[index]` into an ordinary address, so that no reader of the module meets that form.
/// A register as the index takes a few more instructions. The function's names must be unique already.
void resolve_array_elements(Function& function, const Module& module, StatementParser parse_statements);

}  // namespace ptxbind::ir
