// A loop's integers as multiples of the number of its rounds so far, and how large that number can get.
#include <algorithm>
#include <cstdlib>

#include "ir/analysis/indices.hpp"

namespace ptxbind::ir {
namespace {

// These keep the time in proportion to the kernel.
constexpr int most_steps_ahead = 48;
constexpr int most_blocks_searched = 32;

}  // namespace

class Indices::LoopCounter {
 public:
  LoopCounter(Indices& indices, const Loop& loop, const ControlFlow& flow, Conditions given)
      : indices_(indices), terms_(indices.terms_), loop_(loop), flow_(flow), given_(std::move(given)) {
    blocks_ = loop.blocks;
    std::ranges::sort(blocks_);
  }

  // Gives expressions to the header's phis, and returns what holds there in every round.
  Conditions run(std::span<const Entry> entries) && {
    const std::vector<Phi>& phis = indices_.program_.kernel().blocks[loop_.header].phis;
    for (const Phi& phi : phis) {
      if (!is_integer(type_of(phi.result))) continue;
      if (Known start = indices_.evaluate_join(phi, entries)) starts_.emplace(phi.result, *std::move(start));
    }
    for (const Phi& phi : phis) find_step(phi);
    counter_ = terms_.add_term({.kind = Term::Kind::counter, .loop = loop_.header});
    count_with(counter_);
    search_exits();

    counter_ = rounds_.high == 0
                   ? IndexExpression{}
                   : terms_.add_term({.kind = Term::Kind::counter, .range = rounds_, .loop = loop_.header});
    count_with(counter_);
    for (const auto& [margin, step] : margins_) indices_.assume(add(margin, counter_, -step), given_);
    for (const Phi& phi : phis) find_follower(phi);
    for (const auto& [value, expression] : current_) indices_.expressions_[value] = expression;
    return std::move(given_);
  }

 private:
  Type type_of(Value value) const { return indices_.program_.values[value].type; }

  void count_with(const IndexExpression& counter) {
    for (const auto& [value, step] : steps_) current_[value] = add(starts_.at(value), counter, step);
  }

  // A value of the loop's body, which has not been evaluated yet, in terms of the phis in `current_`.
  Known ahead(Value value, int& budget) {
    if (const auto found = current_.find(value); found != current_.end()) return found->second;
    if (!indices_.program_.is_temporary(value) || indices_.expressions_[value]) return indices_.bits(value);
    const Operation* operation = indices_.definitions_[value];
    if (operation == nullptr || operation->guard || --budget < 0) return std::nullopt;
    if (indices_.loads_.slot(value) && is_integer(operation->form->type()))
      return indices_.evaluate_load(*operation, value);
    if (!is_plain_integer(indices_.program_, *operation)) return std::nullopt;
    const Form& form = *operation->form;
    const Known left = ahead(operation->input(0), budget);
    if (!left) return std::nullopt;
    if (form.opcode() == Opcode::mov || form.opcode() == Opcode::cvt) {
      const bool widens = size_of(form.type()) > size_of(form.source_type());
      return widens ? terms_.exact(*left, form.source_type(), given_) : left;
    }
    if (form.has(Modifier::lo) && (form.opcode() == Opcode::mul || form.opcode() == Opcode::mad)) {
      const Known factor = ahead(operation->input(1), budget);
      const Known sum = form.opcode() == Opcode::mad ? ahead(operation->input(2), budget) : IndexExpression{};
      return factor && factor->is_constant() && sum ? Known(add(*sum, *left, factor->constant))
                                                    : std::nullopt;
    }
    if (form.opcode() != Opcode::add && form.opcode() != Opcode::sub) return std::nullopt;
    const Known right = ahead(operation->input(1), budget);
    return right ? Known(add(*left, *right, form.opcode() == Opcode::add ? 1 : -1)) : std::nullopt;
  }

  Known ahead(Value value) {
    int budget = most_steps_ahead;
    return ahead(value, budget);
  }

  // What the phi is in the next round.
  Known next_of(const Phi& phi) {
    Known next;
    for (const Phi::Input& input : phi.inputs) {
      if (!flow_.dominators.is_back_edge(input.from, loop_.header)) continue;
      const Known each = ahead(input.value);
      if (!each || (next && *next != *each)) return std::nullopt;
      next = each;
    }
    return next;
  }

  void find_step(const Phi& phi) {
    if (!starts_.contains(phi.result)) return;
    const IndexExpression own = current_[phi.result] = terms_.add_term({});
    const Known next = next_of(phi);
    current_.clear();
    if (!next || next->terms != own.terms) return;
    const Type with_sign = integer_type(size_of(type_of(phi.result)), true);
    if (const Known step = terms_.exact({next->constant}, with_sign, {})) steps_[phi.result] = step->constant;
  }

  // Compilers also keep a wider copy of a counter, which each round sets from the narrow one.
  void find_follower(const Phi& phi) {
    if (!starts_.contains(phi.result) || steps_.contains(phi.result) || counter_.is_constant()) {
      if (starts_.contains(phi.result) && counter_.is_constant())
        current_[phi.result] = starts_.at(phi.result);
      return;
    }
    const Known next = next_of(phi);
    if (!next) return;
    const std::int64_t step = factor_of(*next, counter_.terms[0].first);
    const IndexExpression own = add(starts_.at(phi.result), counter_, step);
    if (add(own, {step}) == *next) current_[phi.result] = own;
  }

  // Looks at the ways out that every whole round passes.
  void search_exits() {
    BlockId id = loop_.latches[0];
    for (int searched = 0; searched < most_blocks_searched; ++searched, id = flow_.dominators.parent(id)) {
      const Block& block = indices_.program_.kernel().blocks[id];
      const auto is_inside = [&](BlockId each) { return std::ranges::binary_search(blocks_, each); };
      const auto is_passed = [&](BlockId latch) { return flow_.dominators.dominates(id, latch); };
      if (block.exit && block.exit->guard && std::ranges::all_of(loop_.latches, is_passed)) {
        const bool stays_if_taken = std::ranges::any_of(block.targets, is_inside);
        if (stays_if_taken != is_inside(block.next))
          limit_by(block.exit->guard.predicate, stays_if_taken != block.exit->guard.negated, 0);
      }
      if (id == loop_.header) return;
    }
  }

  // The loop goes on only while the predicate equals `truth`.
  void limit_by(Value predicate, bool truth, int depth) {
    if (const auto test = indices_.comparison(predicate, truth)) return limit_by(*test);
    const Operation* logic = indices_.definitions_[predicate];
    if (logic == nullptr || logic->guard || logic->form->layout() != "rii" || depth > 2 ||
        logic->opcode() != (truth ? Opcode::and_ : Opcode::or_)) {
      return;
    }
    for (const Value input : logic->inputs) limit_by(input, truth, depth + 1);
  }

  // One side of a comparison: what it is in the first round, what each round adds, and the numbers between
  // which it does not wrap round.
  struct Side {
    IndexExpression start;
    std::int64_t step;
    Range allowed;
  };

  std::optional<Side> side_of(Value value, Type type) {
    Range allowed = size_of(type) == 8 && !is_signed(type) ? Range{.low = 0} : range_of(type);
    const Operation* widening = indices_.definitions_[value];
    if (!indices_.expressions_[value] && widening != nullptr && widening->opcode() == Opcode::cvt &&
        is_plain_integer(indices_.program_, *widening) &&
        size_of(widening->form->source_type()) < size_of(type)) {
      value = widening->input(0);
      type = widening->form->source_type();
      allowed = {std::max(allowed.low, range_of(type).low), std::min(allowed.high, range_of(type).high)};
    }
    const Known moving = ahead(value);
    if (!moving) return std::nullopt;
    const std::int64_t step = factor_of(*moving, counter_.terms[0].first);
    const Known start = terms_.exact(add(*moving, counter_, -step), type, given_);
    if (!start || !terms_.is_within(*start, allowed, given_) || step <= -Range::limit || step >= Range::limit)
      return std::nullopt;
    return Side{*start, step, allowed};
  }

  void limit_by(const Comparison& test) {
    auto left = side_of(test.left, test.type);
    auto right = side_of(test.right, test.type);
    if (!left || !right || (left->step == 0) == (right->step == 0) || test.relation == Relation::equal)
      return;
    if (test.relation == Relation::unequal && left->step < right->step) std::swap(left, right);
    const std::int64_t step = left->step - right->step;  // by which the gap closes
    if (step < 0) return;
    const IndexExpression gap = add(right->start, left->start, -1);
    if (test.relation == Relation::unequal) {
      const IndexExpression whole = terms_.without_remainders(gap);
      const auto hits_zero = [&](const IndexExpression& each) {
        return common_factor(each) % step == 0 && each.constant % step == 0;
      };
      if ((!hits_zero(gap) && !hits_zero(whole)) || !terms_.is_within(gap, {.low = 0}, given_)) return;
    }
    // The loop goes on while this, less the steps so far, is not negative.
    const std::int64_t least_gap = test.relation == Relation::at_most ? 0
                                   : test.relation == Relation::less  ? 1
                                                                      : step;
    const IndexExpression margin = add(gap, {-least_gap});
    // The side that moves passes the other by less than a step, and must not wrap round in that.
    const bool left_moves = left->step != 0;
    const Side& mover = left_moves ? *left : *right;
    const IndexExpression last =
        add((left_moves ? right : left)->start, {step - least_gap}, left_moves ? 1 : -1);
    const Range lasts = left_moves ? Range{.high = mover.allowed.high} : Range{.low = mover.allowed.low};
    const Range margins = terms_.range(margin, given_);
    if (!terms_.is_within(last, lasts, given_) || !margins.is_bounded()) return;
    const std::int64_t rounds = margins.high < 0 ? 0 : margins.high / step + 1;
    rounds_ = {0, std::min(rounds_.high, rounds)};
    // A later round has passed the test of the round before, and the first has only the margin's range.
    margins_.emplace_back(add(margin, {std::max(step, -margins.low)}), step);
  }

  Indices& indices_;
  Terms& terms_;
  const Loop& loop_;
  const ControlFlow& flow_;
  Conditions given_;
  std::vector<BlockId> blocks_;
  std::map<Value, IndexExpression> starts_, current_;  // of the header's phis
  std::map<Value, std::int64_t> steps_;
  IndexExpression counter_;
  Range rounds_;                                                   // before the present one
  std::vector<std::pair<IndexExpression, std::int64_t>> margins_;  // each is at least its step times those
};

Indices::Reach Indices::enter_loop(const Loop& loop, const ControlFlow& flow,
                                   std::span<const Entry> entries) {
  return std::make_shared<Conditions>(LoopCounter(*this, loop, flow, *common_reach(entries)).run(entries));
}

}  // namespace ptxbind::ir
