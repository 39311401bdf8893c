// Issues a thread's loads together at its start, ahead of its branches, divisions and stores, so that it
// waits for memory once. The source's compiler could not, as it did not know which pointers differ.
#include <algorithm>

#include "ir/passes/edits.hpp"
#include "ir/passes/memory_order.hpp"
#include "ir/passes/opening.hpp"

namespace ptxbind::ir {
namespace {

std::string hoist_loads(Candidate& candidate, const Cluster& cluster) {
  expose(candidate);
  make_loads_coherent(candidate.program);
  MemoryOrder order(candidate, cluster);
  Opening opening(candidate.program, order.paths());
  std::size_t registers = 0;
  std::size_t loads = 0;
  for (const Position& position : order.paths().positions()) {
    const Operation& load = *position.operation;
    if (load.opcode() != Opcode::ld || !order.may_go_first(position) || !opening.can_foresee(position))
      continue;
    registers += registers_filled(load) * cluster.tuning.threads_in_one;
    if (registers > cluster.tuning.early_registers) break;
    opening.move_load(position);
    ++loads;
  }
  opening.finish();
  return loads > 0 ? fmt::format("loads issued first: {}", loads) : std::string();
}

}  // namespace

extern const Pass hoist_pass{
    .name = "hoist", .failure = "no loads hoisted", .check = require_movable_accesses, .apply = hoist_loads};

}  // namespace ptxbind::ir
