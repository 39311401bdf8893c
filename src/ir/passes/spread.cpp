// Gives a maximum over many elements more blocks than its launch has. Each block gets copies along z, which
// take turns at the rounds of its loops, and the atomic at the end joins their results.
#include <algorithm>
#include <bit>
#include <utility>

#include "ir/analysis/accesses.hpp"
#include "ir/analysis/maxima.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/passes/edits.hpp"
#include "ir/ssa/builder.hpp"

namespace ptxbind::ir {
namespace {

constexpr std::size_t axis_of_copies = 5;

// Enough to keep a large GPU's memory busy. Each further copy only counts through the loop once more.
constexpr double threads_to_spread_to = 1 << 17;
constexpr std::int64_t fewest_rounds_to_spread = 4;

/// Of its longest loop among those whose length is known.
std::int64_t most_known_rounds(const Program& program, const Shape& shape) {
  Indices indices(program, shape);
  std::int64_t most = 0;
  for (const Loop& loop : find_loops(ControlFlow(program.kernel()))) {
    const Block& header = program.kernel().blocks[loop.header];
    const auto loads = [](const Operation& each) { return each.form->space() == Space::global; };
    if (std::ranges::none_of(header.operations, loads) || !indices.conditions(loop.header)) continue;
    for (const Phi& phi : header.phis) {
      if (!is_integer(program.values[phi.result].type)) continue;
      for (const auto& [id, factor] : indices.bits(phi.result).terms) {
        const Term& term = indices.term(id);
        if (term.kind == Term::Kind::counter && term.loop == loop.header && term.range.is_bounded())
          most = std::max(most, term.range.high + 1);
      }
    }
  }
  return most;
}

/// A power of two; 1 where there is nothing to gain.
std::uint32_t copies_to_spread_over(const Candidate& candidate, const Cluster& cluster) {
  const std::optional<Shape> shape = known_shape(candidate, cluster);
  bool has_maximum = false;
  for_each_operation(candidate.program,
                     [&](const Operation& each) { has_maximum |= is_atomic_maximum(each); });
  if (!has_maximum || !shape || shape->grid[2] != 1 || !candidate.is_exposed || cluster.chains.size() > 1 ||
      cluster.chains[0].size() > 1)
    return 1;
  const std::int64_t rounds = most_known_rounds(candidate.program, *shape);
  const double room = threads_to_spread_to / (volume(shape->grid) * volume(shape->block));
  if (rounds < fewest_rounds_to_spread || room < 2) return 1;
  constexpr double most_blocks_along_z = 1 << 15;
  return std::bit_floor(
      static_cast<std::uint32_t>(std::min({room, static_cast<double>(rounds), most_blocks_along_z})));
}

bool wants_spreading(const Candidate& candidate, const Cluster& cluster) {
  return copies_to_spread_over(candidate, cluster) > 1;
}

void require_unread_maxima(const Stage& stage) {
  const std::vector<Slot> slots = stage.pointer_slots();
  const std::vector<Access> accesses = trace_accesses(*stage.kernel, slots, stage.is_rewritten);
  const auto may_meet = [&](const Access& atomic, const Access& load) {
    return !stage.is_aliasing_known || std::max(atomic.buffer, load.buffer) >= slots.size() ||
           stage.pointers[atomic.buffer].buffer == stage.pointers[load.buffer].buffer;
  };
  for (const Access& atomic : accesses) {
    for (const Access& load : accesses) {
      if (atomic.set.writes && !load.set.writes && may_meet(atomic, load))
        refuse(Obstacle::overlap, {}, "it may read the buffer of its result");
    }
  }
}

void check_spreading(const Candidate& candidate, const Cluster& cluster) {
  const Program& program = candidate.program;
  if (find_maxima(program).loops.empty())
    refuse(Obstacle::control_flow, {}, "no simple loop keeps a maximum");
  require_unread_maxima(cluster.chains[0][0]);
  for_each_operation(program, [&](const Operation& operation) {
    for (const Value input : operation.inputs) {
      if (program.values[input].is_axis() && program.values[input].number == axis_of_copies)
        refuse_at(program, operation, Obstacle::special_register, "{} reads its place along z");
    }
  });
}

/// A copy takes the rounds whose numbers agree with its own in the bits of the mask.
struct Turns {
  Value copy;
  Value mask;
};

/// After a start that is not ordered every copy takes every round, so all have the launch's own result.
Turns add_turns(Program& program, const std::vector<Slot>& starts, std::uint32_t copies) {
  Procedure& kernel = program.kernel();
  const BlockId entry = prepend_block(kernel);
  Builder builder(program, kernel.blocks[entry].operations);
  Value mask = builder.compute(Opcode::mov, {}, Type::u32, {builder.integer(copies - 1)});
  for (const Slot start : starts) {
    const Value bits =
        builder.load(Space::param, Type::u32, kernel.parameters[start.parameter], start.offset);
    const Value is_ordered = builder.compute(Opcode::setp, {Modifier::le}, Type::u32,
                                             {bits, builder.integer(largest_ordered_float)});
    mask = builder.compute(Opcode::selp, {}, Type::u32, {mask, builder.integer(0), is_ordered});
  }
  return {builder.index(axis_of_copies), mask};
}

/// The loop becomes a head that counts, a body that is skipped out of turn, and a latch.
void take_turns(Program& program, const MaximumLoop& loop, const Turns& turns) {
  Procedure& kernel = program.kernel();
  const BlockId head_id = loop.block;
  const auto body_id = static_cast<BlockId>(kernel.blocks.size());
  const BlockId latch_id = body_id + 1;
  kernel.blocks.resize(latch_id + 1);
  kernel.layout.insert(std::ranges::find(kernel.layout, head_id) + 1, {body_id, latch_id});
  for (Block& block : kernel.blocks) {
    for (Phi& phi : block.phis) {
      for (Phi::Input& input : phi.inputs) input.from = input.from == head_id ? latch_id : input.from;
    }
  }
  Block& head = kernel.blocks[head_id];
  Block& body = kernel.blocks[body_id];
  Block& latch = kernel.blocks[latch_id];
  latch.exit = std::move(head.exit);
  latch.targets = std::exchange(head.targets, {latch_id});
  latch.next = std::exchange(head.next, body_id);
  body.next = latch_id;

  std::vector<Operation> operations = std::exchange(head.operations, {});
  for (std::size_t i = 0; i < operations.size(); ++i)
    (loop.is_counting[i] ? head : body).operations.push_back(std::move(operations[i]));
  for (const auto& [before, after] : loop.maxima) {
    const Value in_turn = program.add(ValueInfo(program.values[after]));
    const auto rename = [in_turn, old = after](Value& value) { value = value == old ? in_turn : value; };
    for (Operation& operation : body.operations) {
      std::ranges::for_each(operation.results, rename);
      for_each_use(operation, rename);
    }
    latch.phis.push_back({after, {{head_id, before}, {body_id, in_turn}}});
  }

  // This counts down from the copy's number, so its masked bits are 0 in the copy's turn.
  Builder builder(program, head.operations);
  Phi countdown{builder.temporary(4)};
  const Value next = builder.compute(Opcode::sub, {}, Type::u32, {countdown.result, builder.integer(1)});
  for (const Phi::Input& input : head.phis.front().inputs)
    countdown.inputs.push_back({input.from, input.from == latch_id ? next : turns.copy});
  const Value wait = builder.compute(Opcode::and_, {}, Type::b32, {countdown.result, turns.mask});
  const Value skips = builder.compute(Opcode::setp, {Modifier::ne}, Type::u32, {wait, builder.integer(0)});
  head.phis.push_back(std::move(countdown));
  head.exit = bare_operation(Opcode::bra, {}, {skips});
}

std::string spread_maxima(Candidate& candidate, const Cluster& cluster) {
  const std::uint32_t copies = copies_to_spread_over(candidate, cluster);
  const Maxima maxima = find_maxima(candidate.program);
  const Turns turns = add_turns(candidate.program, maxima.starts, copies);
  for (const MaximumLoop& loop : maxima.loops) take_turns(candidate.program, loop, turns);
  candidate.grid[2] = copies;
  return fmt::format("its maximum is spread over {} times the blocks", copies);
}

}  // namespace

extern const Pass spread_pass{.name = "spread",
                              .failure = "its maximum is not spread",
                              .is_wanted = wants_spreading,
                              .check = check_spreading,
                              .apply = spread_maxima};

}  // namespace ptxbind::ir
