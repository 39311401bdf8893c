// The part of the parser that reads operands.
#pragma once

#include "ir/syntax/lexer.hpp"
#include "ir/syntax/module.hpp"

namespace ptxbind::ir {

/// An instruction's operand. Parentheses enclose a list in a call, and a constant expression elsewhere.
/// `array[index]` comes back as an applied operand, for `resolve_array_elements` to replace.
Operand parse_operand(Lexer& lexer, bool in_call);

/// A number or an address: one element of an initialiser.
Operand parse_initial_value(Lexer& lexer);

}  // namespace ptxbind::ir
