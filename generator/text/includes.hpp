// The headers that a file names, found without a preprocessor: conditions are not weighed.
#pragma once

#include <filesystem>
#include <span>
#include <string>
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

/// `name` in the first of the directories that has it; empty if none does.
std::filesystem::path find_file(const std::filesystem::path& name,
                                std::span<const std::filesystem::path> directories);

}  // namespace ptxbind::generator
