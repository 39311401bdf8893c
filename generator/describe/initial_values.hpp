// The values that default member initialisers and default constructors give a struct.
#pragma once

#include <vector>

#include "describe/description.hpp"
#include "describe/questions.hpp"

namespace ptxbind::generator {

/// Asks the compiler about each definition from `first` on whose initial value is unknown.
void find_initial_values(std::vector<Definition>& definitions, std::size_t first, const CompileWith& compile);

}  // namespace ptxbind::generator
