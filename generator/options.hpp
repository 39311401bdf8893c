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
enum class Language : std::uint8_t { cpp, c };

/// What `ptxbind generate` was asked for. docs/generator.md describes each.
struct Options {
  std::vector<std::filesystem::path> inputs{};
  std::filesystem::path output_directory = ".";
  std::filesystem::path depfile{};

  std::vector<image::Target> targets{};  ///< empty for the toolkit's defaults
  std::vector<image::Target> cubins{};
  std::optional<image::CudaVersion> min_driver{};
  image::Compression compression = image::Compression::none;

  CompilerKind compiler = CompilerKind::nvcc;
  std::vector<std::filesystem::path> nvccs{};  ///< one for each toolkit; empty to look for one
  std::vector<std::filesystem::path> include_directories{};
  std::vector<std::string> first_headers{};  ///< from -include
  std::vector<std::string> definitions{};    ///< `NAME` or `NAME=value`
  std::vector<std::string> compiler_flags{};
  std::vector<std::string> instantiations{};  ///< `scale<{float,double},{2,4}>`
  std::size_t jobs = 1;

  Language language = Language::cpp;
  std::string cpp_namespace = "kernels";
  std::vector<std::string> host_includes{};
};

}  // namespace ptxbind::generator
