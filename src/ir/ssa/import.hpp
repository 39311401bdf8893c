#pragma once

#include <string_view>

#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// Where another program's kernel has come to lie.
struct Imported {
  Value first_value = 0;    ///< add it to a value of the other program, unless that is `no_value`
  BlockId first_block = 0;  ///< add it to one of its kernel's blocks

  Value value(Value other) const { return other == no_value ? no_value : first_value + other; }
};

/// Appends the parameters, variables and blocks of `other`'s kernel to those of `program`'s kernel, with no
/// edge between them, and its callees to the program. Each name that `other` defines gets `suffix`.
Imported import_kernel(Program& program, const Program& other, std::string_view suffix);

}  // namespace ptxbind::ir
