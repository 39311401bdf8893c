// The values that default member initialisers and default constructors give a struct.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compile/compiler.hpp"
#include "describe/description.hpp"

namespace ptxbind::generator {

/// Asks the compiler about each definition from `first` on whose initial value is unknown. `compile` compiles
/// the source as usual, with code appended.
void find_initial_values(std::vector<Definition>& definitions, std::size_t first,
                         const std::function<Compilation(const std::string& appendix)>& compile);

}  // namespace ptxbind::generator
