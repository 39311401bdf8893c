// Does the work of several independent launches of one kernel in a single launch, in no particular order.
// Each sees its own arguments, `%ctaid` and `%nctaid`.
//
// The first parameter becomes an array of the launches' argument blocks.
// The second, if any, is the table of grids.
#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "ir/analysis/effects.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/passes/edits.hpp"
#include "ir/passes/stacking.hpp"
#include "ir/ssa/builder.hpp"

namespace ptxbind::ir {
namespace {

constexpr std::int64_t row_bytes = 16;
constexpr std::int64_t start_offset = 12;
constexpr std::size_t first_grid_axis = 3;

StackedGrids stacked_grids(const Candidate& candidate, const Cluster& cluster) {
  const std::optional<Shape> common = known_shape(candidate, cluster);
  std::vector<Extents> grids;
  grids.reserve(cluster.chains.size());
  for (const Chain& chain : cluster.chains) grids.push_back(common.value_or(chain[0].shape).grid);
  const Result<StackedGrids> stacked = stack_grids(grids);
  if (!stacked) throw Refusal(stacked.refusal());
  return *stacked;
}

void require_independent_chains(const Cluster& cluster) {
  std::vector<std::unordered_map<std::uint32_t, AccessSet>> uses(cluster.chains.size());  // by buffer
  for (std::size_t place = 0; place < cluster.chains[0].size(); ++place) {
    Effects found;
    for (std::size_t chain = 0; chain < uses.size(); ++chain) {
      const Stage& stage = cluster.chains[chain][place];
      if (chain == 0 || stage.pointer_slots() != cluster.chains[chain - 1][place].pointer_slots()) {
        found = effects(*stage.kernel, stage.pointer_slots());
      }
      if (found.unknown) throw Refusal(*found.unknown);
      if (found.has_output) refuse(Obstacle::output, {}, "the launches must print in order");
      for (const auto& [name, set] : found.variables) {
        if (set.writes) refuse(Obstacle::module_variable, {}, "each launch writes {}", name);
      }
      for (std::size_t i = 0; i < stage.pointers.size(); ++i) {
        if (stage.pointers[i].is_null) continue;
        AccessSet& sum = uses[chain][stage.pointers[i].buffer];
        sum = join(sum, found.pointers[i]);
      }
    }
  }
  std::unordered_map<std::uint32_t, AccessSet> earlier;
  for (const auto& chain : uses) {
    for (const auto& [buffer, set] : chain) {
      if (dependence(earlier[buffer], set) != Dependence::none) {
        refuse(Obstacle::overlap, {}, "one launch writes a buffer that another uses");
      }
      earlier[buffer] = join(earlier[buffer], set);
    }
  }
}

bool is_grid_register(const ValueInfo& value) {
  return value.is_axis() && value.number >= std::int64_t{first_grid_axis};
}

void require_plain_reads(const Program& program) {
  const std::vector<Value>& parameters = program.kernel().parameters;
  for_each_in_procedure(program.kernel(), [&](const Operation& operation) {
    const Form& form = *operation.form;
    const bool takes_address =
        (form.opcode() == Opcode::ld && form.space() == Space::param) ||
        (form.opcode() == Opcode::mov && size_of(form.type()) == 8 && form.layout().size() == 2);
    for (const Value input : operation.inputs) {
      if (is_grid_register(program.values[input]) && size_of(form.source_type()) != 4) {
        refuse_at(program, operation, Obstacle::special_register,
                  "{} reads its place in the grid in an unusual form");
      }
      if (program.variable(input) != nullptr && !takes_address && std::ranges::count(parameters, input) > 0) {
        refuse_at(program, operation, Obstacle::other, "{} takes the address of an argument");
      }
    }
  });
}

// Finds this block's launch, and gives it that launch's view of the grid.
class Prologue {
 public:
  Prologue(Program& program, const Stacking& stacking, std::size_t stride)
      : stacking_(stacking), builder_(program, block.operations) {
    const std::vector<Value>& parameters = program.kernel().parameters;
    const Value place = builder_.index(first_grid_axis + stacking.axis);
    launch_ = stacking.is_flat ? place : search_for_launch(place, parameters[1]);
    arguments = element(parameters[0], static_cast<std::int64_t>(stride));
    const Value row = stacking.has_table() ? element(parameters[1], row_bytes) : no_value;
    if (stacking.is_flat) {
      indices[stacking.axis] = number(0);
      extents[stacking.axis] = number(1);
    } else {
      indices[stacking.axis] = builder_.compute(Opcode::sub, {}, Type::u32, {place, read(row, start_offset)});
      extents[stacking.axis] = read(row, 4 * std::int64_t{stacking.axis});
    }
    if (stacking.is_ragged) leave_if_idle(row);
  }

  Block block;
  Value arguments = no_value;                 // the address of this launch's
  std::array<Value, 3> indices{}, extents{};  // in place of the special registers, where they are set

 private:
  Value number(std::int64_t value) {
    return builder_.compute(Opcode::mov, {}, Type::u32, {builder_.integer(value)});
  }
  Value read(Value base, std::int64_t offset) { return builder_.load(Space::param, Type::u32, base, offset); }
  Value reaches(Value left, Value right) {
    return builder_.compute(Opcode::setp, {Modifier::ge}, Type::u32, {left, right});
  }

  Value element(Value array, std::int64_t stride) {
    const Value start = builder_.compute(Opcode::mov, {}, Type::b64, {array});
    return builder_.compute(Opcode::mad, {Modifier::wide}, Type::u32,
                            {launch_, builder_.integer(stride), start});
  }

  Value search_for_launch(Value place, Value table) {
    Value launch = number(0);
    for (std::int64_t each = 1; each < stacking_.count; ++each) {
      const Value is_past = reaches(place, read(table, each * row_bytes + start_offset));
      launch = builder_.compute(Opcode::selp, {}, Type::u32, {builder_.integer(each), launch, is_past});
    }
    return launch;
  }

  void leave_if_idle(Value row) {
    Value is_idle = no_value;
    for (std::uint32_t axis = 0; axis < extents.size(); ++axis) {
      if (axis == stacking_.axis) continue;
      extents[axis] = read(row, 4 * std::int64_t{axis});
      const Value is_past = reaches(builder_.index(first_grid_axis + axis), extents[axis]);
      is_idle =
          is_idle == no_value ? is_past : builder_.compute(Opcode::or_, {}, Type::pred, {is_idle, is_past});
    }
    block.exit = bare_operation(Opcode::ret, {}, {is_idle});
  }

  Stacking stacking_;
  Builder builder_;
  Value launch_ = no_value;
};

void declare_arrays(Candidate& candidate, const ArgumentLayout& layout, const StackedGrids& stacked) {
  const auto array = [](const char* name, std::size_t alignment, std::size_t bytes) {
    return Variable{.name = name,
                    .type = "b8",
                    .declared_alignment = static_cast<std::uint32_t>(alignment),
                    .dimensions = {std::max<std::size_t>(bytes, 1)}};
  };
  const std::uint32_t count = stacked.stacking.count;
  ArgumentPlan blocks;
  for (std::uint32_t chain = 0; chain < count; ++chain) {
    for (std::size_t i = 0; i < candidate.arguments.size(); ++i) {
      for (ArgumentSource source : candidate.arguments[i].sources) {
        source.chain = chain;
        source.offset += chain * layout.stride() + layout.offsets[i];
        blocks.sources.push_back(source);
      }
    }
  }
  candidate.arguments.clear();
  candidate.program.kernel().parameters.clear();
  add_parameter(candidate, array("launches", layout.alignment, count * layout.stride()), blocks);
  if (!stacked.table.empty())
    add_parameter(candidate, array("grids", 4, count * row_bytes), {.words = stacked.table});
}

// Each parameter's address becomes a place in this launch's block, and the grid becomes this launch's.
void redirect(Program& program, const std::unordered_map<Value, std::int64_t>& offsets,
              const Prologue& prologue) {
  for (const BlockId id : program.kernel().layout) {
    std::vector<Operation>& operations = program.kernel().blocks[id].operations;
    Builder builder(program, operations);
    for (Operation& operation : std::exchange(operations, {})) {
      for (Value& input : operation.inputs) {
        const ValueInfo info = program.values[input];
        if (!is_grid_register(info)) continue;
        const auto& own = info.kind == ValueInfo::Kind::index ? prologue.indices : prologue.extents;
        if (const Value replacement = own[info.number - first_grid_axis]) input = replacement;
      }
      if (const auto found = offsets.find(operation.input(0)); found != offsets.end()) {
        const Value offset = builder.integer(found->second + program.integer(operation.input(1)).value_or(0));
        if (operation.opcode() == Opcode::ld) {
          operation.inputs[0] = prologue.arguments;
          operation.inputs[1] = offset;
        } else {
          operation.form = std::make_shared<Form>("add", std::vector<std::string>{"s64"}, "rii");
          operation.inputs = {prologue.arguments, offset};
        }
      }
      builder.add(std::move(operation));
    }
  }
}

bool wants_merge(const Candidate& /*candidate*/, const Cluster& cluster) { return cluster.chains.size() > 1; }

void check_merge(const Candidate& candidate, const Cluster& cluster) {
  const Extents& block = cluster.chains[0][0].shape.block;
  for (const Chain& chain : cluster.chains) {
    if (chain[0].shape.block != block)
      refuse(Obstacle::launch_shape, {}, "the launches have different blocks");
  }
  if (cluster.grids_vary) refuse(Obstacle::launch_shape, {}, "the grids change from one submit to the next");
  require_block(candidate.program, candidate.block);
  if (!candidate.is_exposed) require_exposable(candidate.program);
  require_plain_reads(candidate.program);
  require_independent_chains(cluster);
}

std::string apply_merge(Candidate& candidate, const Cluster& cluster) {
  Program& program = candidate.program;
  const StackedGrids stacked = stacked_grids(candidate, cluster);
  expose(candidate);
  fix_block(program, candidate.block);
  const ArgumentLayout layout = argument_layout(program);
  std::unordered_map<Value, std::int64_t> offsets;
  for (std::size_t i = 0; i < layout.offsets.size(); ++i)
    offsets[program.kernel().parameters[i]] = layout.offsets[i];
  declare_arrays(candidate, layout, stacked);
  Prologue prologue(program, stacked.stacking, layout.stride());
  redirect(program, offsets, prologue);
  const BlockId entry = prepend_block(program.kernel());
  prologue.block.next = program.kernel().blocks[entry].next;
  program.kernel().blocks[entry] = std::move(prologue.block);
  candidate.grid = stacked.grid;
  return "merged";
}

}  // namespace

extern const Pass merge_pass{.name = "merge",
                             .failure = "not merged",
                             .is_optional = false,
                             .is_wanted = wants_merge,
                             .check = check_merge,
                             .apply = apply_merge};

}  // namespace ptxbind::ir
