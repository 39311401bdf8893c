// The generator: sources, compiled images, a description of the kernels, emitted text.
#pragma once

#include <string>
#include <vector>

#include "options.hpp"
#include "report.hpp"

namespace ptxbind::generator {

/// Writes a header and a source for each input. If it throws, no output has changed.
std::vector<ModuleReport> generate(const Options& given, const Progress& progress = {});

/// A line for each input whose output is stale. Writes nothing and needs no toolkit.
std::vector<std::string> find_stale(const Options& given);

}  // namespace ptxbind::generator
