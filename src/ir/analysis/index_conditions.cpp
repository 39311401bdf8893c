// What the branches on the way to a block say about a kernel's integers.
#include <algorithm>

#include "ir/analysis/indices.hpp"

namespace ptxbind::ir {
namespace {

// These keep time and memory in proportion to the kernel. Past them, less is known.
constexpr std::size_t most_conditions = 24;
constexpr int deepest_predicate = 6;

}  // namespace

std::optional<Conditions> Indices::conditions(BlockId block, Guard guard) {
  if (!reach_[block]) return std::nullopt;
  Conditions given = *reach_[block];
  if (guard && !assume(guard.predicate, !guard.negated, given)) return std::nullopt;
  return given;
}

std::optional<bool> Indices::outcome(Value predicate, BlockId block) {
  const std::optional<Comparison> test = comparison(predicate, true);
  if (!test || !reach_[block]) return std::nullopt;
  const Conditions& given = *reach_[block];
  const IndexExpression left = number(test->left, test->type, given);
  const IndexExpression right = number(test->right, test->type, given);
  if (!range(left).is_bounded() || !range(right).is_bounded()) return std::nullopt;
  const Range gap = terms_.range(add(right, left, -1), given);
  if (test->relation == Relation::equal || test->relation == Relation::unequal) {
    if (gap.contains({0, 0}) && gap.low != gap.high) return std::nullopt;
    return gap.contains({0, 0}) == (test->relation == Relation::equal);
  }
  const std::int64_t least = test->relation == Relation::less ? 1 : 0;
  return gap.low >= least || gap.high < least ? std::optional(gap.low >= least) : std::nullopt;
}

// Sorted by the blocks that they come from.
std::vector<Indices::Entry> Indices::entries_of(BlockId block, const ControlFlow& flow) {
  std::vector<Entry> entries;
  for (const BlockId from : flow.predecessors[block]) {
    if (flow.dominators.is_back_edge(from, block) || !reach_[from]) continue;
    const Block& source = program_.kernel().blocks[from];
    const bool is_target = std::ranges::count(source.targets, block) > 0;
    if (!source.exit || !source.exit->guard || (is_target && source.next == block)) {
      entries.push_back({from, reach_[from]});
    } else if (auto given = conditions(
                   from, {source.exit->guard.predicate, source.exit->guard.negated == is_target})) {
      entries.push_back(
          {from, *given == *reach_[from] ? reach_[from] : std::make_shared<Conditions>(*std::move(given))});
    }
  }
  std::ranges::sort(entries, {}, &Entry::from);
  return entries;
}

Indices::Reach Indices::common_reach(std::span<const Entry> entries) {
  const Reach& first = entries.front().reach;
  if (std::ranges::all_of(entries, [&](const Entry& each) { return each.reach == first; })) return first;
  Conditions common;
  for (IndexExpression condition : *first) {
    const auto weaken = [&](const Entry& each) {
      const auto found = std::ranges::find(*each.reach, condition.terms, &IndexExpression::terms);
      if (found != each.reach->end()) condition.constant = std::max(condition.constant, found->constant);
      return found != each.reach->end();
    };
    if (std::ranges::all_of(entries, weaken)) common.push_back(std::move(condition));
  }
  return std::make_shared<Conditions>(std::move(common));
}

std::optional<Indices::Comparison> Indices::comparison(Value predicate, bool truth) const {
  const Operation* test = definitions_[predicate];
  if (test == nullptr || test->opcode() != Opcode::setp || test->guard || test->form->layout() != "rii" ||
      !is_integer(test->form->type())) {
    return std::nullopt;
  }
  using M = Modifier;
  const Form& form = *test->form;
  const Value left = test->input(0);
  const Value right = test->input(1);
  if (form.has_any({M::eq, M::ne})) {
    return Comparison{form.has(M::eq) == truth ? Relation::equal : Relation::unequal, left, right,
                      integer_type(size_of(form.type()), true)};
  }
  if (!form.has_any({M::lt, M::le, M::gt, M::ge})) return std::nullopt;
  const Relation relation = form.has_any({M::lt, M::gt}) == truth ? Relation::less : Relation::at_most;
  return form.has_any({M::lt, M::le}) == truth ? Comparison{relation, left, right, form.type()}
                                               : Comparison{relation, right, left, form.type()};
}

// Each `assume` adds what follows to the conditions, or returns false if it cannot be so.
bool Indices::assume(Value predicate, bool truth, Conditions& given, int depth) {
  if (const auto literal = program_.integer(predicate))
    return *literal < -1 || *literal > 1 || (*literal != 0) == truth;
  if (const auto test = comparison(predicate, truth)) return assume(*test, given);
  const Operation* logic = definitions_[predicate];
  if (logic == nullptr || logic->guard || logic->form->type() != Type::pred || depth > deepest_predicate)
    return true;
  const Opcode opcode = logic->opcode();
  const Value first = logic->input(0);
  const Value second = logic->input(1);
  if (logic->form->layout() == "ri" && (opcode == Opcode::mov || opcode == Opcode::not_))
    return assume(first, truth == (opcode == Opcode::mov), given, depth + 1);
  if (logic->form->layout() != "rii" || (opcode != Opcode::and_ && opcode != Opcode::or_)) return true;
  if (truth == (opcode == Opcode::and_))
    return assume(first, truth, given, depth + 1) && assume(second, truth, given, depth + 1);
  // One of the two holds, which says something only if the other cannot.
  Conditions one = given;
  Conditions other = given;
  const bool may_be_one = assume(first, truth, one, depth + 1);
  const bool may_be_other = assume(second, truth, other, depth + 1);
  if (may_be_one != may_be_other) given = std::move(may_be_one ? one : other);
  return may_be_one || may_be_other;
}

bool Indices::assume(const Comparison& test, Conditions& given) {
  const IndexExpression right = number(test.right, test.type, given);
  if (!range(right).is_bounded()) return true;
  // One unsigned comparison checks both ends of a signed index.
  const Type with_sign = integer_type(size_of(test.type), true);
  const bool checks_sign = !is_signed(test.type) && range(right).high <= range_of(with_sign).high;
  const IndexExpression left = number(test.left, checks_sign ? with_sign : test.type, given);
  if (!range(left).is_bounded()) return true;
  if (checks_sign && !assume(left, given)) return false;
  const IndexExpression gap = add(right, left, -1);
  switch (test.relation) {
    case Relation::less:
      return assume(add(gap, {-1}), given);
    case Relation::at_most:
      return assume(gap, given);
    case Relation::equal:
      return assume(gap, given) && assume(add({}, gap, -1), given);
    case Relation::unequal:
      break;
  }
  const Range gaps = terms_.range(gap, given);
  return (gaps.low != 0 || assume(add(gap, {-1}), given)) &&
         (gaps.high != 0 || assume(add({-1}, gap, -1), given));
}

bool Indices::assume(const IndexExpression& margin, Conditions& given) {
  const Range margins = range(margin);
  if (!margins.is_bounded() || margins.low >= 0) return true;
  if (margins.high < 0) return false;
  if (const auto same = std::ranges::find(given, margin.terms, &IndexExpression::terms);
      same != given.end()) {
    same->constant = std::min(same->constant, margin.constant);
  } else if (given.size() < most_conditions) {
    given.push_back(margin);
  }
  const auto opposite = std::ranges::find(given, add({}, margin, -1).terms, &IndexExpression::terms);
  return opposite == given.end() || opposite->constant + margin.constant >= 0;
}

}  // namespace ptxbind::ir
