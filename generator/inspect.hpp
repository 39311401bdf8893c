#pragma once

#include <filesystem>
#include <vector>

#include "image/table.hpp"

namespace ptxbind::generator {

/// The tables in a generated source or header, an object, a library or an executable. Throws if it has none.
std::vector<image::Table> read_tables(const std::filesystem::path& path);

}  // namespace ptxbind::generator
