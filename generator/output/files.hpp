#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ptxbind::generator {

struct OutputFile {
  std::filesystem::path path;
  std::string bytes;
};

/// Whether the file exists with just these bytes.
bool is_on_disk(const OutputFile& file);

/// Writes the files that differ from what is there.
/// Each appears whole, and none does unless all can be written.
void write_changed(const std::vector<OutputFile>& files);

/// A rule for Make or Ninja.
std::string depfile_rule(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

}  // namespace ptxbind::generator
