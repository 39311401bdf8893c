// The description of a `.cu` file, from the compiler.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "compile/code.hpp"
#include "compile/compiler.hpp"
#include "describe/description.hpp"

namespace ptxbind::generator {

/// Compiles the source for a target, with code appended.
using Recompile = std::function<Compilation(image::Target, Debug, const std::string& appendix)>;

/// Takes one more compilation. It takes others where there are structs, enums or defaults, and again for each
/// target that adds kernels of its own.
Description describe_cuda(std::span<const Code> images, const Recompile& compile);

}  // namespace ptxbind::generator
