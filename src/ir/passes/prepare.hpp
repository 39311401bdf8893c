// The passes over launches. They come before those over one kernel, and turn launches that `fuse` and `merge`
// would refuse into launches that need no more than those.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/passes/stage_cache.hpp"

namespace ptxbind::ir {

/// Their names. Each runs only if it is asked for and needed.
inline constexpr std::array<std::string_view, 4> launch_passes{"flatten", "reduction", "stencil", "pack"};

struct Prepared {
  Cluster cluster{};  ///< each stage has its `origins`
  std::vector<Apart> guards{};
  std::vector<Binding> shadowed{};                                  ///< see `Recomputed`
  std::vector<std::pair<std::string_view, std::string>> remarks{};  ///< each with its pass
};

/// With `pack`, several chains become one launch. Otherwise they stay as they are, for `merge`.
Result<Prepared> prepare(const Cluster& cluster, std::span<const std::string> passes, StageCache& cache);

/// Why `pack` would refuse these chains, as far as can be told without making their kernel.
std::optional<Refusal> refuse_packing(std::span<const Chain> chains, StageCache& cache);

}  // namespace ptxbind::ir
