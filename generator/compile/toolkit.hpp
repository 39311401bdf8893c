#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "image/target.hpp"

namespace ptxbind::generator {

struct Toolkit {
  std::filesystem::path nvcc{};
  std::filesystem::path ptxas{};
  std::filesystem::path root{};
  std::vector<std::filesystem::path> include_directories{};
  image::CudaVersion version{};
  std::vector<int> capabilities{};  ///< that it compiles for, rising

  bool supports(image::Target target) const;
  ir::Version ptx_version() const;  ///< the newest that it writes
};

/// Whether nvcc can put the path between double quotes in a shell command.
bool is_safe_in_quotes(std::string_view path);

/// A program as a shell would find it; empty if there is none.
std::filesystem::path find_program(const std::filesystem::path& name);

/// The given ones, or else the nvcc on PATH, under CUDA_HOME or CUDA_PATH, or in /usr/local/cuda.
/// Runs nothing.
std::vector<std::filesystem::path> find_nvccs(const std::vector<std::filesystem::path>& given);

/// The same, with what each nvcc says of itself.
std::vector<Toolkit> find_toolkits(const std::vector<std::filesystem::path>& given);

/// One for each generation whose code may differ. Their PTX covers the other GPUs and future ones.
std::vector<image::Target> default_targets(const std::vector<Toolkit>& toolkits);

/// The index of the first that supports the target. Throws if none does.
std::size_t toolkit_for(const std::vector<Toolkit>& toolkits, image::Target target);

}  // namespace ptxbind::generator
