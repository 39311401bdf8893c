#include "ir/analysis/overwritten_stores.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "ir/analysis/distances.hpp"
#include "ir/ssa/control_flow.hpp"

namespace ptxbind::ir {

std::unordered_set<const Operation*> find_overwritten_stores(const Program& program) {
  const Procedure& kernel = program.kernel();
  const ControlFlow flow(kernel);
  std::vector<BlockId> innermost(kernel.blocks.size(), no_block);  // the header of each block's loop
  for (const Loop& loop : find_loops(flow)) {
    for (const BlockId id : loop.blocks) innermost[id] = loop.header;
  }
  std::vector<BlockId> loop_of(program.values.size(), no_block);
  Distances distances(program);
  std::map<IndexExpression, const Operation*> latest;  // by address
  std::unordered_set<const Operation*> stores;
  for (const BlockId id : flow.dominators.order()) {
    for (const Phi& phi : kernel.blocks[id].phis) loop_of[phi.result] = innermost[id];
    for (const Operation& operation : kernel.blocks[id].operations) {
      for (const Value result : operation.results) loop_of[result] = innermost[id];
      if (operation.opcode() != Opcode::st || operation.form->space() != Space::global) continue;
      const IndexExpression address = distances.address(operation);
      const auto moves = [&](const auto& term) { return loop_of[term.first] == innermost[id]; };
      if (innermost[id] != no_block && std::ranges::none_of(address.terms, moves)) stores.insert(&operation);
      if (const Operation* earlier = std::exchange(latest[address], &operation)) stores.insert(earlier);
    }
  }
  return stores;
}

}  // namespace ptxbind::ir
