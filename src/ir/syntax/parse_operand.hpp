// The part of the parser that reads operands and constant expressions.
#pragma once

#include <cstdint>

#include "ir/syntax/lexer.hpp"
#include "ir/syntax/module.hpp"

namespace ptxbind::ir {

/// An instruction's operand. Parentheses enclose a list in a call, and a constant expression elsewhere.
Operand parse_operand(Lexer& lexer, bool in_call);

/// A number or an address: one element of an initialiser.
Operand parse_initial_value(Lexer& lexer);

/// An integer literal from 0 to `limit`. `description` names it in errors.
std::uint64_t parse_count(Lexer& lexer, std::string_view description, std::uint64_t limit);

}  // namespace ptxbind::ir
