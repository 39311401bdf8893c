#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "image/table_format.hpp"
#include "image/target.hpp"

namespace ptxbind::generator {

enum class CompilerKind : std::uint8_t { nvcc, nvrtc };
enum class Language : std::uint8_t { cpp, c, go };

struct IncludeDirectory {
  enum class Use : std::uint8_t {
    user,          ///< from -I
    system,        ///< from -isystem: searched after all of those
    first_header,  ///< holds the file of an -include, and is not searched
  };

  std::filesystem::path path{};
  Use use = Use::user;
};

/// From -include.
struct FirstHeader {
  std::string name{};
  std::optional<std::size_t> directory{};  ///< index into Options::include_directories; none to search for it
};

/// What the compiler's flags ask of ptxas. The driver's own assembler never sees flags.
struct AssemblerOptions {
  unsigned most_registers = 0;                  ///< 0 for no limit
  bool may_contract = true;                     ///< a multiplication and an addition into one instruction
  bool reports = false;                         ///< it is to print statistics or warnings
  std::vector<std::string> for_machine_code{};  ///< flags that PTX has no way to express
  bool operator==(const AssemblerOptions&) const = default;
};

/// What `ptxbind generate` was asked for. docs/generator.md describes each.
struct Options {
  std::vector<std::filesystem::path> inputs{};
  std::filesystem::path output_directory = ".";
  std::filesystem::path depfile{};

  std::vector<image::Target> targets{};  ///< empty for the toolkit's defaults
  bool keeps_ptx = true;                 ///< false for machine code only
  std::vector<image::Target> cubins{};
  std::optional<image::CudaVersion> min_driver{};
  image::Compression compression = image::Compression::none;

  CompilerKind compiler = CompilerKind::nvcc;
  std::vector<std::filesystem::path> nvccs{};  ///< one for each toolkit; empty to look for one
  std::filesystem::path host_compiler = "gcc";
  bool all_sources_are_cuda = false;  ///< whatever their extensions, but for PTX and Go
  std::vector<IncludeDirectory> include_directories{};
  std::vector<FirstHeader> first_headers{};
  std::vector<std::string> definitions{};  ///< `NAME` or `NAME=value`
  std::vector<std::string> undefinitions{};
  std::vector<std::string> compiler_flags{};  ///< that go to it as they are
  std::vector<std::filesystem::path> options_files{};
  AssemblerOptions assembler{};
  std::vector<std::string> instantiations{};  ///< `scale<{float,double},{2,4}>`
  std::size_t jobs = 1;

  Language language = Language::cpp;
  std::string cpp_namespace = "kernels";
  std::vector<std::string> host_includes{};
  std::string go_name{};    ///< a pattern; empty for cuda2go's, or for the names that a wrapper has
  std::string go_import{};  ///< of the package that wrappers call; empty to write it beside them

  /// Where headers are looked for, in order.
  std::vector<std::filesystem::path> search_path() const {
    std::vector<std::filesystem::path> paths;
    for (const auto use : {IncludeDirectory::Use::user, IncludeDirectory::Use::system}) {
      for (const IncludeDirectory& directory : include_directories) {
        if (directory.use == use) paths.push_back(directory.path);
      }
    }
    return paths;
  }
};

}  // namespace ptxbind::generator
