#include "ir/merge.hpp"

#include <algorithm>
#include <map>

#include "ir/analysis/folding.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/analysis/walk.hpp"
#include "ir/rewrite/edit.hpp"
#include "ir/rounding.hpp"

namespace ptxbind::ir {
namespace {

constexpr std::array<std::uint64_t, 3> grid_limits{0x7fffffff, 65535, 65535};
constexpr double negligible_idle_blocks = 1024;  // a GPU retires these within the time of one launch

// A row of the table is a launch's grid, then its first block on the stacking axis.
constexpr std::size_t row_bytes = 16;
constexpr std::size_t start_offset = 12;

bool has_table(const Stacking& stacking) { return !stacking.is_flat || stacking.is_ragged; }

std::optional<StackedGrids> stack_along(std::span<const Extents> grids, std::uint32_t axis) {
  StackedGrids stacked{.stacking = {.count = static_cast<std::uint32_t>(grids.size()), .axis = axis}};
  for (const Extents& grid : grids) {
    stacked.table.insert(stacked.table.end(), {grid[0], grid[1], grid[2], stacked.grid[axis]});
    stacked.stacking.is_flat &= grid[axis] == 1;
    for (std::uint32_t each = 0; each < grid.size(); ++each) {
      const std::uint64_t extent = each == axis ? std::uint64_t{stacked.grid[each]} + grid[each]
                                                : std::max(stacked.grid[each], grid[each]);
      if (grid[each] == 0 || extent > grid_limits[each]) return std::nullopt;
      stacked.grid[each] = extent;
      stacked.stacking.is_ragged |= each != axis && grid[each] != grids[0][each];
    }
  }
  if (!has_table(stacked.stacking)) stacked.table.clear();
  return stacked;
}

// Finds this block's launch, `%merge_launch`, and gives it that launch's view of the grid.
class Prologue {
 public:
  Prologue(const Stacking& stacking, std::size_t stride) : stacking_(stacking), axis_("xyz"[stacking.axis]) {
    emit(code, ".reg .b32 %merge_launch, %merge_block, %merge_start, %merge_extent<3>;");
    emit(code, ".reg .b64 %merge_arguments, %merge_row; .reg .pred %merge_past;");
    emit(code, "mov.u32 %merge_block, %ctaid.{};", axis_);
    stacking.is_flat ? take_launch_from_index() : search_for_launch();
    emit(code, "mov.b64 %merge_arguments, merge_arguments;");
    emit(code, "mad.wide.u32 %merge_arguments, %merge_launch, {}, %merge_arguments;", stride);
    if (has_table(stacking)) read_table();
    replacements[fmt::format("%ctaid.{}", axis_)] = "%merge_block";
    replacements[fmt::format("%nctaid.{}", axis_)] = fmt::format("%merge_extent{}", stacking.axis);
  }

  std::vector<Statement> code;
  std::map<std::string, std::string> replacements;  // of special registers

 private:
  void take_launch_from_index() {
    emit(code, "mov.u32 %merge_launch, %merge_block; mov.u32 %merge_block, 0;");
    emit(code, "mov.u32 %merge_extent{}, 1;", stacking_.axis);
  }

  void search_for_launch() {
    emit(code, "mov.u32 %merge_launch, 0;");
    for (std::size_t launch = 1; launch < stacking_.count; ++launch) {
      emit(code, "ld.param.u32 %merge_start, [merge_grids+{}];", launch * row_bytes + start_offset);
      emit(code, "setp.ge.u32 %merge_past, %merge_block, %merge_start;");
      emit(code, "selp.u32 %merge_launch, {}, %merge_launch, %merge_past;", launch);
    }
  }

  void read_table() {
    emit(code, "mov.b64 %merge_row, merge_grids; mad.wide.u32 %merge_row, %merge_launch, {}, %merge_row;",
         row_bytes);
    if (!stacking_.is_flat) {
      emit(code, "ld.param.u32 %merge_start, [%merge_row+{}];", start_offset);
      emit(code, "sub.u32 %merge_block, %merge_block, %merge_start;");
      emit(code, "ld.param.u32 %merge_extent{}, [%merge_row+{}];", stacking_.axis, 4 * stacking_.axis);
    }
    for (std::size_t other = 0; other < 3 && stacking_.is_ragged; ++other) {
      if (other == stacking_.axis) continue;
      emit(code, "ld.param.u32 %merge_extent{}, [%merge_row+{}];", other, 4 * other);
      emit(code, "mov.u32 %merge_start, %ctaid.{};", "xyz"[other]);
      emit(code, "setp.ge.u32 %merge_past, %merge_start, %merge_extent{}; @%merge_past ret;", other);
      replacements[fmt::format("%nctaid.{}", "xyz"[other])] = fmt::format("%merge_extent{}", other);
    }
  }

  Stacking stacking_;
  char axis_;
};

// Returns whether the kernel reads any of them.
bool replace_special_registers(Module& module, const std::map<std::string, std::string>& replacements) {
  bool is_any_read = false;
  for (Function& function : module.functions) {
    for_each<Instruction>(function, [&](Instruction& instruction) {
      for_each_named(instruction.operands, [&](Operand& operand) {
        if (!operand.name.starts_with("%ctaid") && !operand.name.starts_with("%nctaid")) return;
        const bool is_one_axis =
            operand.name.ends_with(".x") || operand.name.ends_with(".y") || operand.name.ends_with(".z");
        const auto found = replacements.find(operand.name);
        if (is_one_axis && found == replacements.end()) return;
        if (!function.is_kernel) refuse("a function that it calls reads {}", operand.name);
        if (!is_one_axis || type_size(source_type(instruction)) != 4) {
          refuse("{} reads {} in an unusual form", describe(instruction), operand.name);
        }
        operand.name = found->second;
        is_any_read = true;
      });
    });
  }
  return is_any_read;
}

void read_arguments_from_array(Function& kernel, const ArgumentLayout& layout) {
  std::map<std::string, std::int64_t> offsets;
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    offsets[kernel.parameters[i].name] = layout.offsets[i];
  }
  for_each<Instruction>(kernel, [&](Instruction& instruction) {
    for (const Operand& operand : instruction.operands) {
      const auto found = offsets.find(operand.name);
      if (found == offsets.end()) continue;
      const std::int64_t offset = found->second + operand.value;
      if (instruction.opcode == "ld" && space_of(instruction) == Space::param &&
          &operand != instruction.operands.data()) {
        instruction.operands[1] = {
            .kind = Operand::Kind::address, .name = "%merge_arguments", .value = offset};
      } else if (instruction.opcode == "mov" && type_size(source_type(instruction)) == 8) {
        instruction.opcode = "add";
        instruction.modifiers = {"s64"};
        instruction.operands = {instruction.operands[0],
                                {.name = "%merge_arguments"},
                                {.kind = Operand::Kind::integer, .value = offset}};
      } else {
        refuse("{} takes the address of an argument", describe(instruction));
      }
      return;
    }
  });
}

void declare_arrays(Function& kernel, const ArgumentLayout& layout, const Stacking& stacking) {
  const auto array = [](const char* name, std::size_t alignment, std::size_t bytes) {
    return Variable{.name = name,
                    .space = Space::param,
                    .type = "b8",
                    .declared_alignment = static_cast<std::uint32_t>(alignment),
                    .dimensions = {std::max<std::size_t>(bytes, 1)}};
  };
  kernel.parameters = {array("merge_arguments", layout.alignment, stacking.count * layout.stride())};
  if (has_table(stacking)) kernel.parameters.push_back(array("merge_grids", 4, stacking.count * row_bytes));
  if (argument_layout(kernel).size > argument_limit) {
    refuse("the arguments of {} launches would pass {} bytes", stacking.count, argument_limit);
  }
}

}  // namespace

Result<StackedGrids> stack_grids(std::span<const Extents> grids) {
  const auto cost = [](const StackedGrids& each) { return std::pair(volume(each.grid), each.table.size()); };
  std::optional<StackedGrids> best;
  for (const std::uint32_t axis : {2, 1, 0}) {
    auto stacked = stack_along(grids, axis);
    if (stacked && (!best || cost(*stacked) < cost(*best))) best = std::move(stacked);
  }
  if (!best || grids.empty()) return Refusal{"the grids do not fit in one"};
  double busy = 0;
  for (const Extents& grid : grids) busy += volume(grid);
  if (volume(best->grid) - busy > std::max(busy, negligible_idle_blocks)) {
    return Refusal{"the grids differ so much that most blocks would be idle"};
  }
  return *std::move(best);
}

Result<Module> merge(Module kernel, const Stacking& stacking, const Extents& block) {
  return attempt([&] {
    {
      const Flow flow(kernel);
      require_known_instructions(flow);
      require_plain_special_registers(flow);
    }
    pin_rounding(kernel);
    set_names_apart(kernel, 0);
    Function& merged = entry(kernel);
    fix_block(merged, block);
    const ArgumentLayout layout = argument_layout(merged);
    read_arguments_from_array(merged, layout);
    declare_arrays(merged, layout, stacking);
    const Prologue prologue(stacking, layout.stride());
    const bool reads_stacking_axis = replace_special_registers(kernel, prologue.replacements);
    merged.body.insert(merged.body.begin(), prologue.code.begin(), prologue.code.end());
    if (reads_stacking_axis && stacking.is_flat) require_exact_folding(kernel);
    return std::move(kernel);
  });
}

}  // namespace ptxbind::ir
