// Redoes the tree in shared memory that a reduction ends with. After one barrier, one warp combines the same
// pairs in the same order, in registers and then by shuffles, and the other warps leave.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/analysis/block_trace.hpp"
#include "ir/analysis/preconditions.hpp"
#include "ir/analysis/rounding.hpp"
#include "ir/analysis/seams.hpp"
#include "ir/passes/edits.hpp"
#include "ir/passes/stage_editor.hpp"
#include "ir/ssa/builder.hpp"
#include "ir/ssa/promote.hpp"

namespace ptxbind::ir {
namespace {

constexpr std::size_t levels_in_a_warp = 5;
constexpr std::uint32_t lanes_in_a_warp = 32;
constexpr std::size_t most_tree_levels = 10;
constexpr std::int64_t vector_bytes = 16;

// A leaf lies at `first` plus the stride of each level at which the way to it takes the second operand.
struct Tree {
  const Operation* combine = nullptr;
  Value variable = no_value;
  std::int64_t first = 0;
  std::vector<std::int64_t> strides{};  // from the root down
};

class TreeFinder {
 public:
  explicit TreeFinder(const BlockTrace& trace) : formulas_(trace.formulas) {}

  std::optional<Tree> find(FormulaId root) const {
    Tree tree{.combine = formulas_[root].operation};
    const Formula& first = first_leaf(root);
    if (!is_pair(formulas_[root]) || first.kind != Formula::Kind::cell) return std::nullopt;
    tree.variable = first.value;
    tree.first = static_cast<std::int64_t>(first.bits);
    for (FormulaId id = root; is_pair(formulas_[id]); id = formulas_[id].inputs[0])
      tree.strides.push_back(static_cast<std::int64_t>(first_leaf(formulas_[id].inputs[1]).bits) -
                             tree.first);
    const bool has_depth = tree.strides.size() >= levels_in_a_warp && tree.strides.size() <= most_tree_levels;
    return has_depth && !may_combine(*tree.combine, *tree.combine) && matches(tree, root, 0, tree.first)
               ? std::optional(tree)
               : std::nullopt;
  }

 private:
  static bool is_pair(const Formula& formula) {
    return formula.kind == Formula::Kind::result && formula.operation->form->layout() == "rii" &&
           formula.operation->opcode() != Opcode::setp;
  }

  const Formula& first_leaf(FormulaId id) const {
    while (is_pair(formulas_[id])) id = formulas_[id].inputs[0];
    return formulas_[id];
  }

  bool matches(const Tree& tree, FormulaId id, std::size_t level, std::int64_t place) const {
    const Formula& formula = formulas_[id];
    if (level == tree.strides.size())
      return formula.kind == Formula::Kind::cell && formula.value == tree.variable &&
             std::cmp_equal(formula.bits, place);
    return is_pair(formula) && formula.operation->opcode() == tree.combine->opcode() &&
           formula.operation->form->words() == tree.combine->form->words() &&
           matches(tree, formula.inputs[0], level + 1, place) &&
           matches(tree, formula.inputs[1], level + 1, place + tree.strides[level]);
  }

  const std::vector<Formula>& formulas_;
};

// The end of a kernel as trees, and what one thread then does with their roots.
struct Ending {
  SitePosition start{};
  BlockTrace trace{};
  std::uint32_t thread = 0;
  std::map<FormulaId, Tree> trees{};
  std::set<FormulaId> others{};  // which the effects need too
};

// The arithmetic after a tree moves to another block, so it must have nothing to combine with.
void require_unpaired(const Program& program, const Ending& ending, const Formula& user, FormulaId input) {
  const Formula& formula = ending.trace.formulas[input];
  const Operation* maker =
      formula.kind == Formula::Kind::earlier ? find_definitions(program)[formula.value] : formula.operation;
  const bool is_hidden = formula.kind == Formula::Kind::earlier && program.is_temporary(formula.value) &&
                         (maker == nullptr || maker->opcode() == Opcode::mov);
  if (is_arithmetic(*user.operation) &&
      (is_hidden ||
       (maker != nullptr && (may_combine(*maker, *user.operation) || maker->opcode() == Opcode::mov))))
    refuse_at(program, *user.operation, Obstacle::rounding,
              "the assembler may combine its {} with what comes before");
}

void find_trees(const Program& program, Ending& ending, FormulaId id) {
  if (ending.trees.contains(id) || ending.others.contains(id)) return;
  if (const std::optional<Tree> tree = TreeFinder(ending.trace).find(id))
    return void(ending.trees[id] = *tree);
  const Formula& formula = ending.trace.formulas[id];
  constexpr std::size_t most_other_formulas = 200;
  const bool is_own =
      formula.kind == Formula::Kind::number ? formula.value == no_value : formula.thread == ending.thread;
  if (formula.kind == Formula::Kind::cell || !is_own || ending.others.size() > most_other_formulas)
    refuse(Obstacle::cooperation, {}, "its threads do not combine 32 or more cells in a full tree");
  ending.others.insert(id);
  for (const FormulaId input : formula.inputs) {
    require_unpaired(program, ending, formula, input);
    find_trees(program, ending, input);
  }
}

// The first barrier, or the last place before it that every thread passes once.
std::optional<SitePosition> start_of_ending(const Program& program) {
  const ControlFlow flow(program.kernel());
  const Dominators& dominators = flow.dominators;
  const Dominators later = post_dominators(flow);
  for (BlockId id : dominators.order()) {
    const std::vector<Operation>& operations = program.kernel().blocks[id].operations;
    const auto barrier = std::ranges::find_if(
        operations, [&](const Operation& each) { return !each.is_added && is_block_barrier(program, each); });
    if (barrier == operations.end()) continue;
    SitePosition start{id, barrier - operations.begin()};
    while (leads_to(flow, start.first, start.first) ||
           !later.dominates(start.first, dominators.order().front())) {
      id = dominators.parent(start.first);
      start = {id, program.kernel().blocks[id].operations.size()};
    }
    return start;
  }
  return std::nullopt;
}

Ending find_ending(const Program& program, const Extents& block) {
  if (volume(block) != block[0] || block[0] == 0 || block[0] % lanes_in_a_warp != 0)
    refuse(Obstacle::launch_shape, {}, "its block is not one row of whole warps");
  require_returning_callees(program);
  Ending ending{.start = *start_of_ending(program)};
  ending.trace = trace_block(program, block[0], ending.start);
  for (const FormulaId effect : ending.trace.effects) {
    ending.thread = ending.trace.formulas[ending.trace.effects[0]].thread;
    find_trees(program, ending, effect);
  }
  if (ending.trees.empty()) refuse(Obstacle::cooperation, {}, "it stores no root of a tree");
  return ending;
}

class EndingWriter {
 public:
  EndingWriter(Program& program, const Ending& ending) : program_(program), ending_(ending) {}

  void run() {
    Builder waiting(program_, barrier_);
    waiting.add(block_barrier(program_));
    // The thread that has the effects gets the number 0, and the rest of its warp those below 32.
    const Value lane =
        waiting.compute(Opcode::xor_, {}, Type::b32, {waiting.index(0), waiting.integer(ending_.thread)});
    const Value is_idle =
        waiting.compute(Opcode::setp, {Modifier::ge}, Type::u32, {lane, waiting.integer(lanes_in_a_warp)});
    Builder combining(program_, trees_);
    for (const auto& [id, tree] : ending_.trees) values_[id] = root_of(combining, tree, lane);
    const Value is_done =
        combining.compute(Opcode::setp, {Modifier::ne}, Type::u32, {lane, combining.integer(0)});
    Builder closing(program_, effects_);
    for (const FormulaId id : ending_.others) repeat(closing, id);

    Procedure& kernel = program_.kernel();
    const auto first_new = static_cast<BlockId>(kernel.blocks.size());
    Block& last = kernel.blocks[ending_.start.first];
    last.operations.resize(ending_.start.second);
    std::ranges::move(barrier_, std::back_inserter(last.operations));
    last.exit = bare_operation(Opcode::ret, {}, {is_idle});
    last.targets.clear();
    last.next = first_new;
    kernel.blocks.push_back({.operations = std::move(trees_),
                             .exit = bare_operation(Opcode::ret, {}, {is_done}),
                             .next = first_new + 1});
    kernel.blocks.push_back({.operations = std::move(effects_), .exit = bare_operation(Opcode::ret)});
    kernel.layout.insert(std::ranges::find(kernel.layout, ending_.start.first) + 1,
                         {first_new, first_new + 1});
    promote(program_, kernel);
  }

 private:
  Value copy_of(Builder& builder, const Operation& original, std::vector<Value> inputs) {
    Operation& copy = builder.add(original);
    copy.guard = {};
    copy.fallbacks.clear();
    copy.inputs = std::move(inputs);
    for (Value& result : copy.results)
      result = program_.add({ValueInfo::Kind::temporary, program_.values[original.results[0]].type});
    return copy.results.empty() ? no_value : copy.results[0];
  }

  // Formulas are numbered in the order in which they were made, so its inputs have their values.
  void repeat(Builder& builder, FormulaId id) {
    const Formula& formula = ending_.trace.formulas[id];
    if (formula.kind != Formula::Kind::result) return void(values_[id] = formula.value);
    std::vector<Value> inputs = formula.operation->inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Formula& input = ending_.trace.formulas[formula.inputs[i]];
      if (!program_.is_temporary(inputs[i])) continue;
      const Type type = program_.values[inputs[i]].type;
      inputs[i] = input.kind == Formula::Kind::number ? builder.integer(static_cast<std::int64_t>(input.bits))
                                                      : values_.at(formula.inputs[i]);
      // The trace looks through copies, which may also turn a float's register into an integer's.
      if (input.kind == Formula::Kind::number ||
          (program_.is_temporary(inputs[i]) && program_.values[inputs[i]].type != type))
        inputs[i] = builder.move(builder.temporary(size_of(type)), inputs[i]).results[0];
    }
    values_[id] = copy_of(builder, *formula.operation, std::move(inputs));
  }

  // A lane's leaves, from left to right. Neighbouring cells are loaded together, or the lanes would take
  // turns at one bank of shared memory.
  std::vector<Value> load_leaves(Builder& builder, const Tree& tree, Value address) const {
    std::vector<std::int64_t> places{tree.first};
    for (std::size_t level = tree.strides.size(); level-- > levels_in_a_warp;) {
      for (const std::int64_t place : std::vector(places)) places.push_back(place + tree.strides[level]);
    }
    const auto cell = static_cast<std::int64_t>(ending_.trace.cell_bytes);
    const auto is_aligned = [](std::int64_t stride) { return stride % vector_bytes == 0; };
    const bool lanes_are_aligned =
        std::ranges::all_of(std::span(tree.strides).first(levels_in_a_warp), is_aligned);
    std::map<std::int64_t, Value> cells;
    for (const std::int64_t place : places) cells[place] = builder.temporary(cell);
    for (auto next = cells.begin(); next != cells.end();) {
      const std::int64_t start = next->first;
      const bool is_vector =
          lanes_are_aligned && is_aligned(start) &&
          std::distance(next, cells.lower_bound(start + vector_bytes)) == vector_bytes / cell;
      std::vector<Value> targets(is_vector ? vector_bytes / cell : 1);
      for (Value& target : targets) target = next++->second;
      builder.load(Space::shared, bits_type(cell), targets, address, start);
    }
    std::vector<Value> leaves;
    leaves.reserve(places.size());
    for (const std::int64_t place : places) leaves.push_back(cells[place]);
    return leaves;
  }

  Value combine_all(Builder& builder, const Tree& tree, std::span<const Value> leaves) {
    if (leaves.size() == 1) return leaves[0];
    const Value first = combine_all(builder, tree, leaves.first(leaves.size() / 2));
    return copy_of(builder, *tree.combine,
                   {first, combine_all(builder, tree, leaves.last(leaves.size() / 2))});
  }

  // Each bit of a lane's number chooses an operand at one of the top levels.
  Value root_of(Builder& builder, const Tree& tree, Value lane) {
    Variable& variable = program_.variables[program_.values[tree.variable].number];
    variable.declared_alignment = std::max<std::uint32_t>(variable.declared_alignment, vector_bytes);
    Value address = builder.compute(Opcode::mov, {}, Type::u32, {tree.variable});
    for (std::size_t level = 0; level < levels_in_a_warp; ++level) {
      const Value shifted = builder.compute(Opcode::shr, {}, Type::u32,
                                            {lane, builder.integer(static_cast<std::int64_t>(level))});
      const Value bit = builder.compute(Opcode::and_, {}, Type::b32, {shifted, builder.integer(1)});
      address = builder.compute(Opcode::mad, {Modifier::lo}, Type::s32,
                                {bit, builder.integer(tree.strides[level]), address});
    }
    Value value = combine_all(builder, tree, load_leaves(builder, tree, address));
    for (std::int64_t distance = lanes_in_a_warp / 2; distance > 0; distance /= 2)
      value = copy_of(builder, *tree.combine, {value, exchange(builder, value, distance)});
    return value;
  }

  // The value of the lane whose number differs in this bit.
  Value exchange(Builder& builder, Value value, std::int64_t bit) const {
    const auto add = [&](const char* name, std::vector<std::string> words, const char* layout,
                         std::vector<Value> results, std::vector<Value> inputs) {
      return builder
          .add({.form = std::make_shared<Form>(name, std::move(words), layout),
                .results = std::move(results),
                .inputs = std::move(inputs),
                .is_added = true})
          .results;
    };
    const bool is_wide = ending_.trace.cell_bytes == 8;
    std::vector<Value> halves =
        is_wide ? add("mov", {"b64"}, "{rr}i", {builder.temporary(4), builder.temporary(4)}, {value})
                : std::vector{value};
    for (Value& half : halves) {
      half = add("shfl", {"sync", "bfly", "b32"}, "riiii", {builder.temporary(4)},
                 {half, builder.integer(bit), builder.integer(lanes_in_a_warp - 1), builder.integer(-1)})[0];
    }
    return is_wide ? add("mov", {"b64"}, "r{ii}", {builder.temporary(8)}, halves)[0] : halves[0];
  }

  Program& program_;
  const Ending& ending_;
  std::vector<Operation> barrier_, trees_, effects_;
  std::map<FormulaId, Value> values_;
};

// One barrier leaves nothing to gain, unless it is in a loop.
bool may_have_tree(const Candidate& candidate, const Cluster& /*cluster*/) {
  const Program& program = candidate.program;
  if (!candidate.is_exposed) return false;  // Only a baked kernel shows how often its loops go round.
  std::size_t barriers = 0;
  for_each_in_procedure(program.kernel(), [&](const Operation& each) {
    barriers += !each.is_added && is_block_barrier(program, each) ? 1 : 0;
  });
  if (barriers != 1) return barriers > 1;
  const auto [block, position] = *start_of_ending(program);
  return position == program.kernel().blocks[block].operations.size();
}

void check_tree(const Candidate& candidate, const Cluster& cluster) {
  const Extents& block = cluster.chains[0][0].shape.block;
  require_block(candidate.program, block);
  const Result<Ending> ending = attempt([&] { return find_ending(candidate.program, block); });
  // The remedies of the other kinds are about fusion.
  if (!ending) throw Refusal{ending.refusal().reason, Obstacle::other, ending.refusal().place};
}

std::string redo_tree(Candidate& candidate, const Cluster& cluster) {
  constexpr Version first_with_synchronized_shuffles{6, 0};
  Program& program = candidate.program;
  const Extents& block = cluster.chains[0][0].shape.block;
  fix_block(program, block);
  program.header.version = std::max(program.header.version, first_with_synchronized_shuffles);
  const Ending ending = find_ending(program, block);
  EndingWriter(program, ending).run();
  return fmt::format("its tree is redone in registers, with one barrier for {}", ending.trace.barriers);
}

}  // namespace

extern const Pass tree_pass{.name = "tree",
                            .failure = "its barriers stay",
                            .is_wanted = may_have_tree,
                            .check = check_tree,
                            .apply = redo_tree};

}  // namespace ptxbind::ir
