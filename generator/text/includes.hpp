// The headers that a file names, found without a preprocessor: conditions are not weighed.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace ptxbind::generator {

struct SourceText {
  std::filesystem::path path;
  std::string text;
  bool computes_include = false;  ///< it has an `#include MACRO`, which cannot be followed
};

/// The file, then each header that it reaches beside its includer or in `directories`.
std::vector<SourceText> read_with_includes(const std::filesystem::path& file,
                                           std::span<const std::filesystem::path> directories);

/// `name` in the first of the directories that has it; empty if none does.
std::filesystem::path find_header(const std::filesystem::path& name,
                                  std::span<const std::filesystem::path> directories);

}  // namespace ptxbind::generator
