// Loops over the parts of a function, whether it is const or not.
#pragma once

#include "ir/syntax/module.hpp"

namespace ptxbind::ir {

/// Visits the statements of one type: `for_each<Instruction>(function, ...)`.
template <class Kind, class AnyFunction, class Visit>
void for_each(AnyFunction& function, const Visit& visit) {
  for (auto& statement : function.body) {
    if (auto* found = std::get_if<Kind>(&statement)) visit(*found);
  }
}

/// Visits each operand that has a name, those inside others too.
template <class Operands, class Visit>
void for_each_named(Operands& operands, const Visit& visit) {
  for (auto& operand : operands) {
    if (!operand.name.empty()) visit(operand);
    for_each_named(operand.elements, visit);
  }
}

}  // namespace ptxbind::ir
