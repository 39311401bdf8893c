#include "ir/analysis/divergence.hpp"

#include <algorithm>

#include "ir/analysis/arguments.hpp"
#include "ir/analysis/data_flow.hpp"
#include "ir/ssa/control_flow.hpp"

namespace ptxbind::ir {
namespace {

/// Whatever a branch decides differs between threads if its condition does: the blocks up to where its ways
/// meet again, and the phis in those and where they meet.
void add_decided(DataFlow& flow, const Procedure& kernel, const std::vector<Value>& nodes) {
  const ControlFlow control(kernel);
  const Dominators later = post_dominators(control);
  for (const BlockId id : kernel.layout) {
    const Block& block = kernel.blocks[id];
    if (!block.exit) continue;
    const Value condition = flow.add_node();
    for_each_use(*block.exit, [&](Value value) { flow.add_copy(value, condition); });
    std::vector<bool> is_seen(kernel.blocks.size());
    for (std::vector<BlockId> work = control.successors[id]; !work.empty();) {
      const BlockId next = work.back();
      work.pop_back();
      if (is_seen[next]) continue;
      is_seen[next] = true;
      for (const Phi& phi : kernel.blocks[next].phis) flow.add_copy(condition, phi.result);
      if (next != id && later.is_reachable(id) && later.dominates(next, id)) continue;
      flow.add_copy(condition, nodes[next]);
      work.insert(work.end(), control.successors[next].begin(), control.successors[next].end());
    }
  }
}

}  // namespace

std::vector<bool> find_divergent_blocks(const Program& program) {
  const Procedure& kernel = program.kernel();
  DataFlow flow(program);
  std::vector<Value> nodes(kernel.blocks.size());
  for (const BlockId id : kernel.layout) nodes[id] = flow.add_node();
  add_decided(flow, kernel, nodes);
  std::vector<Flags> differs(flow.size());
  for (Value value = no_value + 1; value < program.values.size(); ++value) {
    using Kind = ValueInfo::Kind;
    const auto [kind, type, axis] = program.values[value];
    differs[value].bits = kind == Kind::name || (kind == Kind::index && axis < 3) ? 1 : 0;
  }
  const ArgumentLoads arguments(program);
  flow.solve(differs, [&](const Operation& operation) {
    const bool is_function =
        (operation.category() == Category::compute && !reads_carry(operation.opcode())) ||
        arguments.slot(operation.results[0]).has_value();
    return Flags{is_function ? any_input(operation, differs).bits | differs[operation.guard.predicate].bits
                             : 1};
  });
  std::vector<bool> is_divergent(kernel.blocks.size());
  for (const BlockId id : kernel.layout) is_divergent[id] = differs[nodes[id]].bits != 0;
  return is_divergent;
}

}  // namespace ptxbind::ir
