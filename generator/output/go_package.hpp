// The Go package that wrappers import. A project gets its own copy, so that go.mod needs no change.
#pragma once

#include <string>
#include <vector>

#include "options.hpp"
#include "output/files.hpp"

namespace ptxbind::generator {

/// The import path of that copy, by the nearest go.mod. Without one, the output directory is taken for the
/// root of a module that is named as its package.
std::string go_package_import(const Options& options);

/// Its files, in the folder `ptxbind` of the output directory.
std::vector<OutputFile> go_package_files(const Options& options);

}  // namespace ptxbind::generator
