// A procedure's edges, dominators and loops. Each is a snapshot: make it again after changing an edge.
#pragma once

#include <vector>

#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

using Edges = std::vector<std::vector<BlockId>>;  ///< by block, each neighbour once

class Dominators {
 public:
  Dominators(const Edges& successors, BlockId root);

  /// The blocks that the root reaches, in reverse postorder: each comes after all that dominate it.
  const std::vector<BlockId>& order() const { return order_; }
  bool is_reachable(BlockId block) const { return rank_[block] != no_block; }

  /// Whether an edge goes against that order, as one edge of every cycle does.
  bool is_back_edge(BlockId from, BlockId to) const { return rank_[to] <= rank_[from]; }

  /// The nearest strict dominator; `no_block` for the root.
  BlockId parent(BlockId block) const { return parent_[block]; }

  /// A block dominates itself.
  bool dominates(BlockId above, BlockId below) const;

  /// The blocks in the preorder of the dominator tree.
  std::vector<BlockId> tree_order() const;

 private:
  void find_order(const Edges& successors, BlockId root);
  void find_parents(const Edges& successors);

  std::vector<BlockId> order_, parent_;
  std::vector<std::uint32_t> rank_;          // in `order_`
  std::vector<std::uint32_t> first_, size_;  // of each subtree, in the tree's preorder
};

struct ControlFlow {
  explicit ControlFlow(const Procedure& procedure);

  Edges successors;
  Dominators dominators;
  Edges predecessors;        ///< those that can be reached
  std::vector<bool> leaves;  ///< whether each block may return, exit or trap
};

/// `dominates(a, b)` says that every way from `b` out of the procedure passes `a`.
Dominators post_dominators(const ControlFlow& flow);

/// For each block, whether a back edge spans it in the dominators' order. One spans each block of a cycle.
std::vector<bool> may_repeat(const ControlFlow& flow);

/// A cycle that can be entered only through its header.
struct Loop {
  BlockId header = no_block;
  std::vector<BlockId> latches{};  ///< they go back to the header
  std::vector<BlockId> blocks{};   ///< the header and those of inner loops too
};

/// Outer loops come first.
std::vector<Loop> find_loops(const ControlFlow& flow);

}  // namespace ptxbind::ir
