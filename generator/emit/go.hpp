// A module as one Go file with cuda2go's functions, over the package in go/ptxbind.
#pragma once

#include <string>

#include "describe/description.hpp"
#include "image/table.hpp"
#include "options.hpp"

namespace ptxbind::generator {

/// Throws for a package, a pattern of names or an import path that Go would not take.
void validate_go(const Options& options);

/// The file, as gofmt would leave it.
std::string emit_go(const Description& description, const image::Table& table, const Options& options);

}  // namespace ptxbind::generator
