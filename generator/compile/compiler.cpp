#include "compile/compiler.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace ptxbind::generator {

std::string opening_lines(const Job& job, const Options& options) {
  // DWARF leaves out a __grid_constant__ parameter that is not used. It is passed like any other.
  std::string text = job.debug == Debug::yes ? "#undef __grid_constant__\n#define __grid_constant__\n" : "";
  text += "#define PTXBIND_GENERATING 1\n";
  const PathMap paths(job.source, options);
  for (const auto& [name, directory] : options.first_headers) {
    text += directory ? fmt::format("#include \"{}/{}\"\n", paths.links()[*directory + 1].name, name)
                      : fmt::format("#include <{}>\n", name);
  }
  return text + fmt::format("#include \"{}\"\n", paths.source());
}

std::vector<std::string> effective_definitions(const Options& options) {
  std::vector<std::string> definitions = options.definitions;
  std::erase_if(definitions, [&](const std::string& definition) {
    return std::ranges::count(options.undefinitions, definition.substr(0, definition.find_first_of("=("))) >
           0;
  });
  return definitions;
}

std::string architecture_flag(image::Target target) { return "-arch=compute" + to_string(target).substr(2); }

}  // namespace ptxbind::generator
