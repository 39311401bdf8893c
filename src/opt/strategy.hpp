#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/passes/cluster.hpp"

namespace ptxbind::opt {

/// Which launches may share a kernel. Each includes those before it.
enum class Reach : std::uint8_t { one_shape, any_shape, reductions, stencils };

/// Which rewrites a schedule uses.
struct Strategy {
  bool merge = false;
  bool fuse = false;
  bool bake = false;
  bool hoist = true;  ///< in small clusters that are baked
  Reach reach = Reach::one_shape;
  bool in_parallel = false;  ///< clusters follow only what they depend on; otherwise each follows the last
  std::optional<ir::Signal> signal{};  ///< for dependent launch. A large cluster signals only at its exit
  bool doubts_merging = false;  ///< fused chains are merged just where `gains_by_merging` advises against it
  bool splits_blocks = false;   ///< of launches that leave multiprocessors idle
  bool large_clusters_wait = true;  ///< otherwise they get no dependent launch

  bool operator==(const Strategy&) const = default;
};

std::string to_string(const Strategy& strategy);

/// The rewrites that may be used.
struct Allowed {
  bool merge = true;
  bool fuse = true;
  bool bake = true;
  bool dependent_launch = true;
  bool timing = true;
  std::uint64_t shuffle_seed = 0;  ///< unless it is 0, chance takes the place of the search
};

/// What is worth timing as a whole where all launches are small, the likeliest winner first.
std::vector<Strategy> strategies_to_time(const Allowed& allowed);

/// The ways in which those gather nodes into clusters.
/// Large launches get the fastest for each stretch of the graph.
std::vector<Strategy> groupings_to_time(const Allowed& allowed);

/// The one to use without timing.
Strategy safest_strategy(const Allowed& allowed);

}  // namespace ptxbind::opt
