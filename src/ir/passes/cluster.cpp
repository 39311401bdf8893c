#include "ir/passes/cluster.hpp"

#include <algorithm>

namespace ptxbind::ir {

std::vector<Slot> Stage::pointer_slots() const {
  std::vector<Slot> slots;
  slots.reserve(pointers.size());
  for (const Binding& pointer : pointers) slots.push_back(pointer.slot);
  return slots;
}

std::vector<Constant> Cluster::constants(std::size_t stage) const {
  std::vector<Constant> common = chains.front()[stage].constants;
  for (const Chain& chain : chains) {
    std::erase_if(
        common, [&](const Constant& each) { return std::ranges::count(chain[stage].constants, each) == 0; });
  }
  return common;
}

}  // namespace ptxbind::ir
