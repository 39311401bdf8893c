// The description of a `.cu` file, from the compiler.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "compile/code.hpp"
#include "compile/compiler.hpp"
#include "describe/description.hpp"

namespace ptxbind::generator {

/// Compiles the source for a target with debug information, and with code appended.
using DebugCompiler = std::function<Compilation(image::Target, const std::string& appendix)>;

/// Takes one more compilation; another where there are structs or enums, and again for each target that adds
/// kernels of its own.
Description describe_cuda(std::span<const Code> images, const DebugCompiler& compile);

}  // namespace ptxbind::generator
