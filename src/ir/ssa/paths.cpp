#include "ir/ssa/paths.hpp"

namespace ptxbind::ir {

Paths::Paths(const Procedure& procedure) : flow_(procedure), reaches_(procedure.blocks.size()) {
  for (const BlockId start : flow_.dominators.order()) {
    for (const Operation& operation : procedure.blocks[start].operations)
      positions_.push_back({&operation, start});
    std::vector<bool>& reached = reaches_[start];
    reached.resize(procedure.blocks.size());
    for (std::vector<BlockId> work = flow_.successors[start]; !work.empty();) {
      const BlockId block = work.back();
      work.pop_back();
      if (reached[block]) continue;
      reached[block] = true;
      work.insert(work.end(), flow_.successors[block].begin(), flow_.successors[block].end());
    }
  }
}

}  // namespace ptxbind::ir
