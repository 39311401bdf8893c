#include "ir/passes/pack.hpp"

#include <algorithm>

#include "ir/analysis/preconditions.hpp"
#include "ir/passes/edits.hpp"
#include "ir/passes/flatten.hpp"

namespace ptxbind::ir {
namespace {

void require_packable(const Stage& part, const Module& header) {
  const Program& program = *part.kernel;
  if (volume(part.shape.grid) == 0 || volume(part.shape.block) == 0)
    refuse(Obstacle::other, {}, "its launch is empty");
  require_block(program, part.shape.block);
  require_exposable(program);
  require_whole_index_reads(program);
  require_same_warps(program, target_number(header));

  if (std::ranges::any_of(program.variables, is_dynamic_shared) ||
      std::ranges::count(program.names, "%dynamic_smem_size") > 0)
    refuse(Obstacle::cooperation, {}, "it uses dynamic shared memory");
}

// Each part has its own code, arguments and shared memory.
void require_room(std::span<const Stage> parts) {
  constexpr std::size_t most_instructions = 3000, most_shared_bytes = 32 << 10;
  std::size_t instructions = 0, argument_bytes = 0, shared_bytes = 0;
  for (const Stage& part : parts) {
    instructions += length_of(*part.kernel);
    argument_bytes += argument_layout(*part.kernel).size;
    for (const Variable& variable : part.kernel->variables)
      shared_bytes += variable.space == Space::shared ? variable.size() : 0;
  }
  if (instructions > most_instructions || argument_bytes > argument_limit / 2 ||
      shared_bytes > most_shared_bytes)
    refuse(Obstacle::size, {},
           "together they have too much code, too many arguments or too much shared memory");
}

// The place in its own grid of the block with this number.
AxisValues indices_of(StageEditor& editor, Value number, const Extents& grid) {
  AxisValues indices{};
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    const std::vector<Value> operands{number, editor.integer(grid[axis])};
    indices[3 + axis] = editor.code().compute(Opcode::rem, {}, Type::u32, operands);
    number = editor.code().compute(Opcode::div, {}, Type::u32, operands);
  }
  return indices;
}

}  // namespace

Extents common_block(std::span<const Stage> parts, StageCache& cache) {
  Module header = parts[0].kernel->header;
  for (const Stage& part : parts) raise_target(header, part.kernel->header);
  for (const Stage& part : parts) require_packable(part, header);
  require_room(parts);
  const auto all_have = [&](const Extents& block) {
    return std::ranges::all_of(parts, [&](const Stage& part) { return part.shape.block == block; });
  };
  if (all_have(parts[0].shape.block)) return parts[0].shape.block;
  std::optional<Extents> block;
  for (const Stage& part : parts) {
    if (attempt([&] { return cache.numbering(part).end; })) continue;
    if (block.value_or(part.shape.block) != part.shape.block ||
        volume(part.shape.block) != part.shape.block[0])
      refuse(Obstacle::launch_shape, {}, "their blocks differ, and cannot be changed");
    block = part.shape.block;
  }
  return block.value_or(Extents{usual_block, 1, 1});
}

Stage packed(std::span<const Stage> parts, StageCache& cache) {
  const Extents block = common_block(parts, cache);
  StageEditor editor(parts[0].kernel->header, "packed", {.block = block});
  const Value place = editor.code().index(3);
  double end = 0;
  for (Stage part : parts) {
    if (part.shape.block != block) part = cache.flattened(part, row_of(cache.numbering(part).end, block[0]));
    const auto first = static_cast<std::int64_t>(std::exchange(end, end + volume(part.shape.grid)));
    if (end > INT32_MAX) refuse(Obstacle::size, {}, "the grids do not fit in one");
    const BlockId later = editor.new_block();
    editor.branch(later, {editor.compare(Modifier::ge, place, static_cast<std::int64_t>(end))});
    const Value number = editor.code().compute(Opcode::sub, {}, Type::u32, {place, editor.integer(first)});
    const AxisValues indices = indices_of(editor, number, part.shape.grid);
    editor.call(part, editor.import(part), indices, no_block);
    editor.enter(later);
  }
  editor.leave();
  editor.stage().shape.grid = {static_cast<std::uint32_t>(end), 1, 1};
  return std::move(editor).finish();
}

}  // namespace ptxbind::ir
