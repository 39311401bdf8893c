// Removes the branches that no thread of this launch takes, from a kernel with loops. A grid-stride loop
// whose grid covers its range is then plain code, whose loads the later passes can move.
#include <algorithm>
#include <utility>

#include "ir/analysis/exposure.hpp"
#include "ir/analysis/index_values.hpp"
#include "ir/analysis/indices.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/passes/edits.hpp"
#include "ir/ssa/builder.hpp"
#include "ir/ssa/promote.hpp"

namespace ptxbind::ir {
namespace {

struct DecidedBranch {
  BlockId block;
  bool is_taken;
};

std::vector<DecidedBranch> find_decided_branches(const Candidate& candidate, const Cluster& cluster) {
  const Procedure& kernel = candidate.program.kernel();
  Indices indices(candidate.program, known_shape(candidate, cluster));
  std::vector<DecidedBranch> branches;
  for (const BlockId id : kernel.layout) {
    const std::optional<Operation>& exit = kernel.blocks[id].exit;
    if (!exit || !exit->guard) continue;
    const bool may_be_taken = indices.conditions(id, exit->guard).has_value();
    const bool may_fail = indices.conditions(id, {exit->guard.predicate, !exit->guard.negated}).has_value();
    if (may_be_taken != may_fail) branches.push_back({id, may_be_taken});
  }
  return branches;
}

// The assembler sees better which value a phi has once it has lost an input, so the phi's result now comes
// from an added operation. A sum with 0 keeps an index out of the values that count as forwarded.
void drop_lost_inputs(Program& program, Block& block, const std::vector<BlockId>& predecessors,
                      const std::vector<bool>& is_index) {
  std::vector<Operation> opening;
  Builder builder(program, opening);
  for (Phi& phi : block.phis) {
    const auto is_lost = [&](const Phi::Input& input) {
      return std::ranges::count(predecessors, input.from) == 0;
    };
    if (std::erase_if(phi.inputs, is_lost) == 0) continue;
    const Type type = program.values[phi.result].type;
    const Value result = std::exchange(phi.result, program.add({ValueInfo::Kind::temporary, type}));
    if (is_index[result] && is_integer(type) && size_of(type) >= 2) {
      builder.compute(Opcode::add, {}, integer_type(size_of(type), true), {phi.result, builder.integer(0)});
      opening.back().results = {result};
    } else {
      builder.move(result, phi.result);
    }
  }
  block.operations.insert(block.operations.begin(), opening.begin(), opening.end());
}

std::size_t count_loops(const Program& program) { return find_loops(ControlFlow(program.kernel())).size(); }

bool has_loops_to_prune(const Candidate& candidate, const Cluster& /*cluster*/) {
  const Program& program = candidate.program;
  // The loops of a reduction are for `tree`. And a byte in a register cannot be moved.
  const auto is_byte = [&](const Phi& phi) { return size_of(program.values[phi.result].type) == 1; };
  const auto has_byte = [&](const Block& block) { return std::ranges::any_of(block.phis, is_byte); };
  return candidate.is_exposed && count_loops(program) > 0 &&
         std::ranges::none_of(program.kernel().blocks, has_byte) && has_lone_threads(program) &&
         !Exposure(program).depends_on_dead_code();
}

std::string prune_branches(Candidate& candidate, const Cluster& cluster) {
  Program& program = candidate.program;
  Procedure& kernel = program.kernel();
  const std::size_t loops = count_loops(program);
  const std::vector<bool> is_index = find_index_values(program);
  for (const auto& [id, is_taken] : find_decided_branches(candidate, cluster)) {
    Block& block = kernel.blocks[id];
    if (is_taken) {
      block.exit->guard = {};
      block.next = no_block;
    } else {
      block.exit.reset();
      block.targets.clear();
    }
  }
  const ControlFlow flow(kernel);
  for (const BlockId id : flow.dominators.order())
    drop_lost_inputs(program, kernel.blocks[id], flow.predecessors[id], is_index);
  promote(program, kernel);
  const std::size_t removed = loops - std::min(loops, count_loops(program));
  return removed > 0 ? fmt::format("loops that go round at most once: {}", removed) : std::string();
}

}  // namespace

extern const Pass prune_pass{
    .name = "prune", .failure = "loops kept", .is_wanted = has_loops_to_prune, .apply = prune_branches};

}  // namespace ptxbind::ir
