#include "compile/compiler.hpp"

#include <fmt/core.h>

namespace ptxbind::generator {

std::string opening_lines(const Job& job, const Options& options) {
  // DWARF leaves out a __grid_constant__ parameter that is not used. It is passed like any other.
  std::string text = job.debug == Debug::yes ? "#undef __grid_constant__\n#define __grid_constant__\n" : "";
  for (const std::string& header : options.first_headers) text += fmt::format("#include <{}>\n", header);
  return text + fmt::format("#include \"{}\"\n", PathMap(job.source, options).source());
}

std::string architecture_flag(image::Target target) { return "-arch=compute" + to_string(target).substr(2); }

}  // namespace ptxbind::generator
