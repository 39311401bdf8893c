// What a pass is. docs/optimizer.md says how to add one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/passes/cluster.hpp"
#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// One argument of one of a cluster's launches, and where it goes.
struct ArgumentSource {
  std::uint32_t chain = 0;
  std::uint32_t stage = 0;
  std::uint32_t parameter = 0;
  std::size_t offset = 0;
  bool is_shadow = false;  ///< see `ArgumentOrigin`
};

/// What a parameter of the rewritten kernel is given. Its other bytes are zero.
struct ArgumentPlan {
  std::vector<ArgumentSource> sources{};  ///< with offsets in the parameter
  std::vector<std::uint32_t> words{};     ///< at its start
};

/// The kernel so far, and how to launch it. It begins as the cluster's first launch.
struct Candidate {
  Program program;
  Extents grid{};
  Extents block{};
  std::vector<ArgumentPlan> arguments{};  ///< one for each parameter
  bool is_exposed = false;                ///< see `expose`
};

struct Pass {
  std::string_view name;
  std::string_view failure;  ///< begins the remark about a refusal: "not baked"

  /// An optional pass runs only if it is asked for by name, and the others go on if its `check` refuses.
  bool is_optional = true;

  /// Profit: whether there is anything to gain. Null means always.
  bool (*is_wanted)(const Candidate&, const Cluster&) = nullptr;

  /// Legality: returns, or refuses. May be null.
  void (*check)(const Candidate&, const Cluster&) = nullptr;

  /// Changes the candidate, and returns a remark for its user, which may be empty. A refusal from here ends
  /// the whole rewrite.
  std::string (*apply)(Candidate&, const Cluster&) = nullptr;
};

}  // namespace ptxbind::ir
