#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace ptxbind::generator {

/// What became of one input.
struct ModuleReport {
  std::filesystem::path input{};
  bool changed = false;
  std::size_t kernels = 0;  ///< that have a wrapper
  std::string coverage{};   ///< the GPUs and drivers that it serves
  std::vector<std::string> warnings{};
};

/// Called after each step of a stage, by one thread at a time.
using Progress = std::function<void(const char* stage, std::size_t done, std::size_t total)>;

}  // namespace ptxbind::generator
