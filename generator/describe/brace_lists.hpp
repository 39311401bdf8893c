// Whether a list in braces means the same to a struct's constructors as to its mirror, which has none.
#pragma once

#include <span>

#include "describe/description.hpp"
#include "describe/questions.hpp"

namespace ptxbind::generator {

/// Clears `refuses_lists` where the compiler shows that the constructors only store their arguments in the
/// members, in order. Their initial values must have been found.
void allow_faithful_lists(std::span<Definition> definitions, const CompileWith& compile);

}  // namespace ptxbind::generator
