#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "compile/workspace.hpp"

namespace ptxbind::generator {

/// Without the hash of a path that the compiler puts in the names of anonymous namespaces.
std::string stabilize_symbols(std::string_view text);

/// The same, and line info's files become relative,
/// unless they lie outside the source's directory and every -I.
std::string stabilize(std::string_view ptx, const std::filesystem::path& workspace, const PathMap& paths);

}  // namespace ptxbind::generator
