#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <ptxbind/batch.hpp>

#include "ir/passes/cluster.hpp"

namespace ptxbind::detail {

/// Which rewrites a schedule uses.
struct Recipe {
  bool merge = false;
  bool fuse = false;
  bool bake = false;
  bool in_parallel = false;            ///< steps follow only what they depend on; otherwise they form a chain
  std::optional<ir::Signal> signal{};  ///< for dependent launch

  bool operator==(const Recipe&) const = default;
};

std::string to_string(const Recipe& recipe);

/// What is worth timing, the likeliest winner first.
std::vector<Recipe> recipes_for(const BatchOptions& options, bool has_dependent_launch);

}  // namespace ptxbind::detail
