// Which of a procedure's operations may come before which, in one thread.
#pragma once

#include <vector>

#include "ir/ssa/control_flow.hpp"

namespace ptxbind::ir {

/// An operation and its block. It is valid until that block changes.
struct Position {
  const Operation* operation = nullptr;
  BlockId block = no_block;
};

/// A snapshot, as `ControlFlow` is. Its size is the square of the number of blocks.
class Paths {
 public:
  explicit Paths(const Procedure& procedure);

  const ControlFlow& flow() const { return flow_; }

  /// Every operation but the exits. Outside cycles, a thread meets them in this order.
  const std::vector<Position>& positions() const { return positions_; }

  bool is_in_cycle(BlockId block) const { return reaches_[block][block]; }

  bool may_precede(const Position& first, const Position& second) const {
    return reaches_[first.block][second.block] ||
           (first.block == second.block && first.operation < second.operation);
  }

 private:
  ControlFlow flow_;
  std::vector<Position> positions_;
  std::vector<std::vector<bool>> reaches_;  // along one edge or more
};

}  // namespace ptxbind::ir
