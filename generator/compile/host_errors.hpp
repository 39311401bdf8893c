// nvcc parses a file's host code even though we discard it, so that code can keep its kernels from compiling.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compile/compiler.hpp"

namespace ptxbind::generator {

/// Compiles a source again with debug information, and with empty files in place of the headers named.
using CompileWithout = std::function<Compilation(const std::vector<std::string>& headers)>;

/// For a source that does not compile: where the trouble is and what to do, if none of it is in device code.
/// Otherwise empty.
std::string advice_on_host_errors(const CompileWithout& compile, const PathMap& paths);

}  // namespace ptxbind::generator
