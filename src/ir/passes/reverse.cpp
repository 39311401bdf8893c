// Runs a launch's blocks from the last to the first. It then begins with the memory that the launch before it
// ended with, which is still in the cache.
#include <utility>

#include "ir/analysis/preconditions.hpp"
#include "ir/passes/block_independence.hpp"
#include "ir/passes/edits.hpp"
#include "ir/ssa/builder.hpp"

namespace ptxbind::ir {
namespace {

void check_reversal(const Candidate& candidate, const Cluster& cluster) {
  if (volume(candidate.block) == 0) refuse(Obstacle::launch_shape, {}, "its block is not known");
  require_block(candidate.program, candidate.block);
  require_whole_index_reads(candidate.program);
  if (!candidate.is_exposed) require_exposable(candidate.program);
  require_unrelated_blocks(cluster);
}

Value add_mirrored_index(Program& program, Builder& builder, std::int64_t axis) {
  const Value extent =
      builder.compute(Opcode::mov, {}, Type::u32, {program.add({ValueInfo::Kind::extent, Type::u32, axis})});
  const Value last = builder.compute(Opcode::sub, {}, Type::u32, {extent, builder.integer(1)});
  return builder.compute(Opcode::sub, {}, Type::u32, {last, builder.index(axis)});
}

std::string reverse_blocks(Candidate& candidate, const Cluster& /*cluster*/) {
  constexpr std::int64_t first_axis_of_grid = 3;
  Program& program = candidate.program;
  expose(candidate);
  for (const BlockId id : program.kernel().layout) {
    std::vector<Operation>& operations = program.kernel().blocks[id].operations;
    Builder builder(program, operations);
    for (Operation& operation : std::exchange(operations, {})) {
      bool is_changed = false;
      for (Value& input : operation.inputs) {
        const auto [kind, type, axis] = program.values[input];
        if (kind != ValueInfo::Kind::index || axis < first_axis_of_grid) continue;
        input = add_mirrored_index(program, builder, axis);
        is_changed = true;
      }
      // An added copy would pass for a value that fusion has forwarded.
      if (is_changed && operation.is_copy()) {
        operations.back().results = operation.results;
      } else {
        builder.add(std::move(operation));
      }
    }
  }
  return "blocks in reverse order";
}

}  // namespace

extern const Pass reverse_pass{
    .name = "reverse", .failure = "not reversed", .check = check_reversal, .apply = reverse_blocks};

}  // namespace ptxbind::ir
