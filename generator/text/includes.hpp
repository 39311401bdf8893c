// The headers that a file names, found without a preprocessor: conditions are not weighed.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxbind::generator {

struct SourceText {
  /// Where `"name"` or `<name>` stands in the text, and the index of the file that it means.
  struct Include {
    std::size_t offset;
    std::size_t length;
    std::size_t file;
  };

  std::filesystem::path path;
  std::string text;
  std::vector<Include> includes{};
  bool computes_include = false;  ///< it has an `#include MACRO`, which cannot be followed
};

/// The file, then each header that it reaches beside its includer or in `directories`.
std::vector<SourceText> read_with_includes(const std::filesystem::path& file,
                                           std::span<const std::filesystem::path> directories);

struct HeaderName {
  std::string name{};
  bool is_quoted = false;
  bool is_test = false;  ///< it stands, or may stand, in `__has_include`
};

struct HeaderNames {
  std::vector<HeaderName> named{};      ///< by `#include` or `__has_include`
  std::vector<HeaderName> in_macros{};  ///< the bodies of macros that look like names
  bool computes_name = false;           ///< a macro stands for a name somewhere
};

HeaderNames header_names(std::string_view text);

/// `NAME=value` or `NAME` as a `#define`.
std::string definition_line(const std::string& definition);

/// `name` in the first of the directories that has it; empty if none does.
std::filesystem::path find_file(const std::filesystem::path& name,
                                std::span<const std::filesystem::path> directories);

}  // namespace ptxbind::generator
