#include "output/go_package.hpp"

#include "base/fail.hpp"
#include "base/files.hpp"
#include "output/stamp.hpp"
#include "text/strings.hpp"

namespace ptxbind::generator {
namespace {

struct PackageFile {
  const char* name;
  const char* text;
};

constexpr PackageFile package_files[] = {
#include "go_package_files.inc"
};

std::string module_named_in(const std::filesystem::path& file) {
  const std::string text = replace_all(read_file(file), "\t", " ");
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view words = trim(line.substr(0, line.find("//")));
    if (words.starts_with("module ")) return replace_all(trim(words.substr(words.find(' '))), "\"", "");
  }
  fail("{} names no module; give the package's path with --go-import", file.string());
}

}  // namespace

std::string go_package_import(const Options& options) {
  namespace fs = std::filesystem;
  const fs::path package = weakly_canonical(absolute(options.output_directory)) / "ptxbind";
  for (fs::path root = package; root.has_relative_path();) {
    root = root.parent_path();
    if (is_regular_file(root / "go.mod"))
      return module_named_in(root / "go.mod") + '/' + package.lexically_relative(root).string();
  }
  return options.cpp_namespace + "/ptxbind";
}

std::vector<OutputFile> go_package_files(const Options& options) {
  std::vector<OutputFile> files;
  for (const auto& [name, text] : package_files) {
    files.push_back({(options.output_directory / "ptxbind" / name).lexically_normal(),
                     go_banner("its own sources") + text});
  }
  return files;
}

}  // namespace ptxbind::generator
