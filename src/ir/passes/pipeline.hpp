// Turns a cluster of launches into one kernel. It is a pure function, and keeps every result bit for bit,
// except those that PTX itself leaves open, such as a NaN's payload.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/passes/fusion.hpp"
#include "ir/passes/pass.hpp"

namespace ptxbind::ir {

class StageCache;

struct PipelineOptions {
  std::vector<std::string> passes{};  ///< the optional ones to run. An unknown name throws
};

/// What one pass did, or why it did not.
struct LogEntry {
  std::string_view pass;
  std::string remark{};  ///< for the user: "fused", or "not baked: it calls ...". Empty for routine work
  std::optional<Refusal> refusal{};
  std::size_t operations = 0;  ///< in the program afterwards
};

struct Rewrite {
  Module module{};
  Extents grid{};
  Extents block{};
  std::vector<std::size_t> offsets{};     ///< of each parameter in the block of arguments
  std::vector<std::byte> arguments{};     ///< that block, without what comes from the launches
  std::vector<ArgumentSource> sources{};  ///< with offsets in that block
  std::vector<LogEntry> log{};
  std::vector<Apart> guards{};      ///< slices that it takes to lie apart
  std::vector<Binding> shadowed{};  ///< pointers whose buffers are in their shadows afterwards

  bool has_applied(std::string_view pass) const;
  bool is_changed() const;
};

/// The caller must check the launches' constants, and the result's guards, before each
/// launch. A single launch keeps its name and its parameters, and may gain more at their end.
///
/// Refuses where the chains cannot be fused or merged, or arguments would pass `argument_limit`.
Result<Rewrite> rewrite(const Cluster& cluster, const PipelineOptions& options);
Result<Rewrite> rewrite(const Cluster& cluster, const PipelineOptions& options, StageCache& cache);

/// Every pass over one kernel, in the order in which they run. Those of `prepare` come before them.
std::vector<const Pass*> pipeline();

/// One line for each entry, with a remedy after a refusal.
std::string to_string(const std::vector<LogEntry>& log);

}  // namespace ptxbind::ir
