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

std::vector<std::string> flags_for(const Job& job, const Options& options) {
  std::vector<std::string> flags = options.compiler_flags;
  if (job.debug == Debug::yes) {
    flags.insert(flags.end(), {"-G", "-w"});
  } else if (!job.appendix.empty()) {
    // The answers to appended questions are read from optimised code and from warnings.
    for (std::size_t i = flags.size(); i-- > 0;) {
      const bool is_value =
          i > 0 && flags[i - 1].starts_with("-X") && flags[i - 1].find('=') == std::string::npos;
      const std::string& flag = flags[i];
      if (!is_value &&
          (flag == "-G" || flag == "--device-debug" || flag == "-w" || flag == "--disable-warnings"))
        flags.erase(flags.begin() + i);
    }
  }
  return flags;
}

std::string architecture_flag(image::Target target) { return "-arch=compute" + to_string(target).substr(2); }

}  // namespace ptxbind::generator
