// Makes a kernel fit to be launched before its predecessor ends, on compute capability 9.0 and later. Every
// thread waits for the predecessor before it touches memory or exits.
#include <algorithm>

#include "ir/analysis/bounds_check.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/passes/edits.hpp"
#include "ir/ssa/builder.hpp"

namespace ptxbind::ir {
namespace {

constexpr int first_target_with_dependent_launch = 90;
constexpr Version first_version_with_dependent_launch{7, 8};

void check_dependent_launch(const Candidate& candidate, const Cluster& /*cluster*/) {
  const Program& program = candidate.program;
  require_known_instructions(program);
  require_same_warps(program, first_target_with_dependent_launch);
}

// Indices and addresses can be worked out while the predecessor still runs. Floating-point arithmetic stays
// in one piece behind the wait, so that the assembler contracts it as before.
bool may_precede_wait(const Operation& operation) {
  return only_computes(operation) &&
         (operation.category() == Category::load || !operation.form->has_floats());
}

std::string apply_dependent_launch(Candidate& candidate, const Cluster& cluster) {
  Program& program = candidate.program;
  if (target_number(program.header) < first_target_with_dependent_launch) program.header.target = "sm_90";
  program.header.version = std::max(program.header.version, first_version_with_dependent_launch);
  make_loads_coherent(program);  // the wait does not hold back the others

  Procedure& kernel = program.kernel();
  const std::vector<BlockId> opening = opening_blocks(kernel);
  for (const BlockId id : opening) {
    std::vector<Operation>& operations = kernel.blocks[id].operations;
    const auto place = std::ranges::find_if_not(operations, may_precede_wait);
    if (place == operations.end() && id != opening.back()) continue;
    operations.insert(place, bare_operation(Opcode::griddepcontrol, {Modifier::wait}));
    break;
  }
  if (cluster.signal == Signal::early) {
    std::vector<Operation>& first = kernel.blocks[opening.front()].operations;
    first.insert(first.begin(), bare_operation(Opcode::griddepcontrol, {Modifier::launch_dependents}));
  }
  return "dependent launch";
}

}  // namespace

extern const Pass dependent_launch_pass{.name = "dependent-launch",
                                        .failure = "no dependent launch",
                                        .check = check_dependent_launch,
                                        .apply = apply_dependent_launch};

}  // namespace ptxbind::ir
