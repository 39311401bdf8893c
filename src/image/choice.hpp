// Which image runs where. Pure functions that give a reason for each rejection.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "image/table.hpp"

namespace ptxbind::image {

struct Machine {
  int sm = 0;
  CudaVersion driver{};
  std::optional<Target> forced{};
};

struct Verdict {
  std::size_t image = 0;
  std::string rejection{};  ///< empty if the image can run
};

/// Every image: first those that can run, best first, then the rest.
/// Machine code comes before PTX; then the highest target, and `a` before `f` before plain.
std::vector<Verdict> rank(std::span<const Image> images, const Machine& machine);

/// What to do when none can run.
std::string remedy(std::span<const Image> images, const Machine& machine);

}  // namespace ptxbind::image
