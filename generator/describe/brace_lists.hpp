// Whether a list in braces means the same to a struct's constructors as to its mirror, which has none.
#pragma once

#include <span>

#include "describe/description.hpp"
#include "describe/questions.hpp"

namespace ptxbind::generator {

/// Clears `refuses_lists` where the compiler shows that the constructors only store their arguments in the
/// members, in order, and sets it where a member's constructor would split a list otherwise. It does so from
/// `first` on. The initial values must have been found.
void decide_on_lists(std::span<Definition> definitions, std::size_t first, const CompileWith& compile);

}  // namespace ptxbind::generator
