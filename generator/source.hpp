// The inputs of a run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "options.hpp"

namespace ptxbind::generator {

struct Source {
  enum class Kind : std::uint8_t { cuda, ptx, cuda2go };

  std::filesystem::path path{};  ///< as the user wrote it
  Kind kind = Kind::cuda;
  std::string text{};
  std::string stem{};
  std::vector<std::string> instances{};  ///< of its templates, from --instantiate
};

/// Throws for a file that is missing or of no known kind, and for two files that would share an output.
std::vector<Source> read_sources(const Options& options);

/// `scale<{float,double},2>` as `scale<float,2>` and `scale<double,2>`.
std::vector<std::string> expand_instances(const std::string& pattern);

}  // namespace ptxbind::generator
