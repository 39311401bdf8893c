#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/passes/cluster.hpp"

namespace ptxbind::opt {

/// Which rewrites a schedule uses.
struct Strategy {
  bool merge = false;
  bool fuse = false;
  bool bake = false;
  bool in_parallel = false;  ///< clusters follow only what they depend on; otherwise each follows the last
  std::optional<ir::Signal> signal{};  ///< for dependent launch

  bool operator==(const Strategy&) const = default;
};

std::string to_string(const Strategy& strategy);

/// The rewrites that may be used.
struct Allowed {
  bool merge = true;
  bool fuse = true;
  bool bake = true;
  bool dependent_launch = true;
};

/// What is worth timing, the likeliest winner first.
std::vector<Strategy> strategies_to_time(const Allowed& allowed);

/// The one to use without timing.
Strategy safest_strategy(const Allowed& allowed);

}  // namespace ptxbind::opt
