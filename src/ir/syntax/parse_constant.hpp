// The part of the parser that evaluates constant expressions, by ptxas's rules.
#pragma once

#include <cstdint>
#include <string_view>

#include "ir/syntax/lexer.hpp"
#include "ir/syntax/module.hpp"

namespace ptxbind::ir {

/// An integer or a floating-point number. `after_not` says that its leading `!` has been taken already.
Operand parse_constant(Lexer& lexer, bool after_not = false);

std::int64_t parse_integer(Lexer& lexer);

/// An integer literal from 0 to `limit`. `description` names it in errors.
std::uint64_t parse_count(Lexer& lexer, std::string_view description, std::uint64_t limit);

}  // namespace ptxbind::ir
