// Which of a thread's accesses may change places, given the launches' pointers.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "ir/analysis/accesses.hpp"
#include "ir/analysis/distances.hpp"
#include "ir/passes/pass.hpp"
#include "ir/ssa/paths.hpp"

namespace ptxbind::ir {

/// Refuses a kernel whose accesses cannot be moved: they are not all known, a read may be stale, or its bits
/// depend on the code around its arithmetic.
void require_movable_accesses(const Candidate& candidate, const Cluster& cluster);

/// Another thread's stores may be visible after it, or this thread's must be before it.
bool orders_threads(const Operation& operation);

/// The assembler issues no later load before it: it may alias them, or it is expanded with a branch.
bool holds_up_loads(const Operation& operation);

/// A load or store of global or constant memory, with no order, scope or cache hint but `.nc`.
bool is_plain_access(const Operation& operation);

std::int64_t bytes_accessed(const Operation& access);
std::size_t registers_filled(const Operation& load);

/// A snapshot of a kernel that `require_movable_accesses` has allowed.
class MemoryOrder {
 public:
  MemoryOrder(const Candidate& candidate, const Cluster& cluster);

  const Paths& paths() const { return paths_; }

  /// Whether nothing in the launch writes a buffer that the load may read.
  bool is_read_only(const Operation& load) const;

  /// Whether a plain load would give the same at the start of its thread, which is then sure to get to it.
  bool may_go_first(const Position& load);

  /// Whether it is a plain load that would give the same before these earlier operations of its block.
  bool may_go_before(const Operation& load, std::span<const Operation> earlier);

  /// Whether a plain store may be put off until just after `later`, in a thread that gets to both.
  bool may_go_after(const Position& store, const Position& later);

  /// It holds in the threads that make the access.
  IndexExpression address(const Operation& access);

 private:
  bool may_share_buffer(const Operation& first, const Operation& second) const;
  bool may_overlap(const Position& first, const Position& second);
  bool may_stop_thread(const Operation& operation) const;

  Paths paths_;
  Indices indices_;
  Distances distances_;
  std::vector<std::vector<bool>> aliases_;  // for each two pointers
  bool is_aliasing_known_ = true;
  bool callees_only_compute_ = true;
  std::unordered_map<const Operation*, std::vector<std::uint32_t>> buffers_;  // numbered as in `Origin`
  std::vector<const Operation*> writers_;
  std::vector<Position> obstacles_;  // accesses to buffers, and all that orders them
};

}  // namespace ptxbind::ir
