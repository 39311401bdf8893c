#include "ir/analysis/bounds_check.hpp"

#include <algorithm>

#include "ir/analysis/rounding.hpp"

namespace ptxbind::ir {
namespace {

constexpr int deepest_condition = 4;

// Whether a thread that gets there does nothing more.
bool is_end(const Procedure& kernel, BlockId id) {
  for (std::size_t steps = 0; steps < kernel.layout.size(); ++steps) {
    const Block& block = kernel.blocks[id];
    if (!block.operations.empty() || !block.phis.empty() || (block.exit && block.exit->guard)) return false;
    if (block.exit && block.exit->category() != Category::branch)
      return block.exit->category() == Category::leave;
    id = block.exit ? block.targets[0] : block.next;
  }
  return false;
}

class Margins {
 public:
  Margins(const Program& program, Indices& indices)
      : definitions_(find_definitions(program)), indices_(indices) {}

  // Adds the ways in which `predicate` can equal `truth`.
  bool add_condition(Value predicate, bool truth, int depth = 0) {
    const Operation* test = definitions_[predicate];
    if (test == nullptr || test->guard || depth > deepest_condition) return false;
    if (test->opcode() == Opcode::not_ && test->form->layout() == "ri") {
      return add_condition(test->input(0), !truth, depth + 1);
    }
    if (test->form->layout() != "rii") return false;
    if (test->opcode() == (truth ? Opcode::or_ : Opcode::and_)) {
      return add_condition(test->input(0), truth, depth + 1) &&
             add_condition(test->input(1), truth, depth + 1);
    }
    return test->opcode() == Opcode::setp && add_comparison(*test, truth);
  }

  std::vector<IndexExpression> all;

 private:
  bool add_comparison(const Operation& test, bool truth) {
    using M = Modifier;
    const Form& form = *test.form;
    const auto left = indices_.exact(test.input(0), form.type());
    const auto right = indices_.exact(test.input(1), form.type());
    if (!left || !right || !form.has_any({M::ge, M::lt, M::le, M::gt})) return false;
    IndexExpression margin = form.has_any({M::ge, M::lt}) ? add(*left, *right, -1) : add(*right, *left, -1);
    if (form.has_any({M::lt, M::gt}) == truth) margin = add({-1}, margin, -1);
    if (indices_.range(margin).high < 0) return true;
    all.push_back(margin);
    return margin.is_constant() || margin.terms.back().first < axis_count;
  }

  std::vector<const Operation*> definitions_;
  Indices& indices_;
};

}  // namespace

bool only_computes(const Operation& operation) {
  return operation.category() == Category::compute ||
         (operation.category() == Category::load && operation.form->space() == Space::param);
}

std::vector<BlockId> opening_blocks(const Procedure& procedure) {
  const ControlFlow flow(procedure);
  std::vector<BlockId> blocks{procedure.layout.front()};
  for (;;) {
    const Block& last = procedure.blocks[blocks.back()];
    if (last.exit || flow.predecessors[last.next].size() != 1) return blocks;
    blocks.push_back(last.next);
  }
}

std::optional<BoundsCheck> find_bounds_check(const Program& program, Indices& indices) {
  const Procedure& kernel = program.kernel();
  const std::vector<BlockId> opening = opening_blocks(kernel);
  const auto is_quiet = [&](BlockId id) {
    return std::ranges::all_of(kernel.blocks[id].operations, [](const Operation& each) {
      return only_computes(each) && !is_arithmetic(each);
    });
  };
  const Block& block = kernel.blocks[opening.back()];
  if (!std::ranges::all_of(opening, is_quiet) || !block.exit || !block.exit->guard) return std::nullopt;
  const bool is_branch = block.exit->category() == Category::branch;
  const bool leaves_if_taken =
      block.exit->category() == Category::leave || (is_branch && is_end(kernel, block.targets[0]));
  if (!leaves_if_taken && !(is_branch && is_end(kernel, block.next))) return std::nullopt;
  Margins margins(program, indices);
  const Guard& guard = block.exit->guard;
  if (!margins.add_condition(guard.predicate, leaves_if_taken != guard.negated)) return std::nullopt;
  std::ranges::sort(margins.all);
  return BoundsCheck{opening.back(), leaves_if_taken ? block.next : block.targets[0], std::move(margins.all)};
}

}  // namespace ptxbind::ir
