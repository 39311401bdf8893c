// Sources that are already compiled: `.ptx` files and cuda2go's wrappers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compile/code.hpp"
#include "describe/description.hpp"
#include "source.hpp"

namespace ptxbind::generator {

/// The PTX in the file, by rising target.
std::vector<Code> import_images(const Source& source, std::vector<std::string>& warnings);

/// Types come from the Go function or the mangled name where there is one, and widths always from the PTX.
Description describe_import(const Source& source, std::span<const Code> images);

}  // namespace ptxbind::generator
