#include "ir/analysis/indices.hpp"

#include <algorithm>
#include <bit>

namespace ptxbind::ir {
namespace {

using Kind = ValueInfo::Kind;

// A longer sum becomes an opaque term, which keeps time and memory in proportion to the kernel.
constexpr std::size_t most_terms = 12;

std::int64_t sign_extended(std::int64_t bits, std::size_t bytes) {
  const std::size_t unused = 64 - 8 * bytes;
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(bits) << unused) >> unused;
}

}  // namespace

std::array<std::int64_t, axis_count> axis_lengths(const Shape& shape) {
  return {shape.block[0], shape.block[1], shape.block[2], shape.grid[0], shape.grid[1], shape.grid[2]};
}

std::vector<const Operation*> find_definitions(const Program& program) {
  std::vector<const Operation*> definitions(program.values.size());
  for_each_in_procedure(program.kernel(), [&](const Operation& operation) {
    for (const Value result : operation.results) {
      if (program.is_temporary(result)) definitions[result] = &operation;
    }
  });
  return definitions;
}

Indices::Indices(const Program& program, const std::optional<Shape>& shape,
                 std::span<const Constant> constants)
    : program_(program),
      loads_(program, constants),
      shape_(shape),
      definitions_(find_definitions(program)),
      expressions_(program.values.size()) {
  for (std::size_t axis = 0; axis < axis_count; ++axis) {
    new_term({Term::Kind::index, {0, (shape ? axis_lengths(*shape)[axis] : INT32_MAX) - 1}});
  }
  const ControlFlow flow(program.kernel());
  const std::vector<Loop> loops = find_loops(flow);
  auto loop = loops.begin();
  for (const BlockId id : flow.dominators.order()) {
    const Block& block = program.kernel().blocks[id];
    const auto comes_back = [&](BlockId from) { return flow.dominators.is_back_edge(from, id); };
    if (loop != loops.end() && loop->header == id) {
      evaluate_counters(*loop++);
    } else if (std::ranges::none_of(flow.predecessors[id], comes_back)) {
      for (const Phi& phi : block.phis) expressions_[phi.result] = evaluate_join(phi);
    }
    for (const Operation& operation : block.operations) {
      if (operation.guard || !is_integer(operation.form->type()) || operation.form->has_floats()) continue;
      for (const Value result : operation.results) {
        if (!program.is_temporary(result)) continue;
        Known known =
            operation.category() == Category::load ? evaluate_load(operation, result) : evaluate(operation);
        if (known && known->terms.size() <= most_terms) expressions_[result] = std::move(known);
      }
    }
  }
}

IndexExpression Indices::new_term(Term term) {
  terms_.push_back(std::move(term));
  return {.terms = {{terms_.size() - 1, 1}}};
}

IndexExpression Indices::bits(Value value) {
  const ValueInfo& info = program_.values[value];
  if (info.kind == Kind::integer) return {info.number};
  if (info.kind == Kind::index) {
    return terms_[info.number].range.high == 0 ? IndexExpression{}
                                               : IndexExpression{.terms = {{info.number, 1}}};
  }
  if (info.kind == Kind::extent && shape_) return {axis_lengths(*shape_)[info.number]};
  const Range any =
      info.kind == Kind::extent ? Range{1, INT32_MAX} : range_of(integer_type(size_of(info.type), true));
  // A register that was not lifted may hold another number each time.
  if (info.kind != Kind::temporary && info.kind != Kind::extent) return new_term({.range = any});
  if (!expressions_[value]) expressions_[value] = new_term({.range = any});
  return *expressions_[value];
}

Range Indices::range(const IndexExpression& expression) const {
  const auto is_small = [](__int128 number) { return number > -Range::limit && number < Range::limit; };
  __int128 low = expression.constant;
  __int128 high = low;
  for (const auto& [id, factor] : expression.terms) {
    const Range& each = terms_[id].range;
    low += static_cast<__int128>(factor) * (factor > 0 ? each.low : each.high);
    high += static_cast<__int128>(factor) * (factor > 0 ? each.high : each.low);
    if (!each.is_bounded() || !is_small(low) || !is_small(high)) return {};
  }
  return is_small(low) ? Range{static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)} : Range{};
}

std::optional<IndexExpression> Indices::exact(Value value, Type type) {
  IndexExpression expression = bits(value);
  const Range found = range(expression);
  if (!found.is_bounded() || !is_integer(type)) return std::nullopt;
  if (size_of(type) == 8) return is_signed(type) || found.low >= 0 ? Known(expression) : std::nullopt;
  const Range allowed = range_of(type);
  const std::int64_t wraps = (found.low - allowed.low) & ~(allowed.high - allowed.low);
  expression.constant -= wraps;
  return found.high - wraps <= allowed.high ? Known(expression) : std::nullopt;
}

IndexExpression Indices::number(Value value, Type type) {
  if (Known known = exact(value, type)) return *std::move(known);
  if (!program_.is_temporary(value)) return new_term({.range = range_of(type)});
  const auto [place, is_new] = numbers_.try_emplace({value, type});
  if (is_new) place->second = new_term({.range = range_of(type)});
  return place->second;
}

Indices::Known Indices::multiply(const IndexExpression& left, const IndexExpression& right) const {
  if (right.is_constant()) return add({}, left, right.constant);
  if (left.is_constant()) return add({}, right, left.constant);
  return std::nullopt;
}

Indices::Known Indices::combine(Term::Kind kind, const IndexExpression& left, const IndexExpression& right) {
  const Range first = range(left);
  const Range second = range(right);
  const bool divides = kind == Term::Kind::quotient || kind == Term::Kind::remainder;
  if (!first.is_bounded() || !second.is_bounded() || (divides && (first.low < 0 || second.low < 1))) {
    return std::nullopt;
  }
  Range result{std::min(first.low, second.low), std::max(first.high, second.high)};
  if (kind == Term::Kind::quotient) {
    result = {first.low / second.high, first.high / second.low};
  } else if (kind == Term::Kind::remainder) {
    if (first.high < second.low) return left;
    if (left.is_constant() && right.is_constant()) return IndexExpression{left.constant % right.constant};
    result = {0, std::min(first.high, second.high - 1)};
  } else if (kind != Term::Kind::selection) {
    const bool is_minimum = kind == Term::Kind::minimum;
    if (first.high <= second.low) return is_minimum ? left : right;
    if (second.high <= first.low) return is_minimum ? right : left;
    if (is_minimum) result.high = std::min(first.high, second.high);
    if (!is_minimum) result.low = std::max(first.low, second.low);
  }
  if (result.low == result.high) return IndexExpression{result.low};
  if (kind == Term::Kind::selection)
    return new_term({kind, result, left, right});  // its condition is its own
  const auto [place, is_new] = formulas_.try_emplace({kind, left, right});
  if (is_new) place->second = new_term({kind, result, left, right});
  return place->second;
}

Indices::Known Indices::evaluate_load(const Operation& load, Value result) {
  if (const auto constant = loads_.constant(result)) return IndexExpression{*constant};
  const std::size_t size = size_of(load.form->type());
  const bool is_extended = size < size_of(program_.values[result].type);
  const Type type = is_extended ? load.form->type() : integer_type(size, true);
  const auto slot = loads_.slot(result);
  if (!slot)
    return is_extended && load.opcode() == Opcode::ld ? Known(new_term({.range = range_of(type)}))
                                                      : std::nullopt;
  const auto [place, is_new] = arguments_.try_emplace({*slot, type});
  if (is_new)
    place->second = new_term({.kind = Term::Kind::argument, .range = range_of(type), .slot = *slot});
  return place->second;
}

Indices::Known Indices::evaluate(const Operation& operation) {
  const Form& form = *operation.form;
  const Type type = form.source_type();
  const std::size_t size = size_of(form.type()) * (form.has(Modifier::wide) ? 2 : 1);
  if (form.category() != Category::compute || !is_integer(type) || operation.results.size() != 1 ||
      form.has_any({Modifier::sat, Modifier::cc, Modifier::hi}) || form.words().size() > 3 ||
      form.layout().find_first_not_of("ri") != std::string::npos ||
      size_of(program_.values[operation.results[0]].type) != size) {
    return std::nullopt;
  }
  const auto whole = [&](std::size_t i) { return number(operation.input(i), type); };
  const auto operand = [&](std::size_t i) {
    if (size > size_of(type)) return whole(i);
    IndexExpression expression = bits(operation.input(i));
    if (expression.is_constant()) expression.constant = sign_extended(expression.constant, size);
    return expression;
  };
  switch (form.opcode()) {
    case Opcode::mov:
    case Opcode::cvt:
      return operand(0);
    case Opcode::cvta:
      return form.space() == Space::global ? Known(operand(0)) : std::nullopt;
    case Opcode::neg:
      return add({}, operand(0), -1);
    case Opcode::add:
      return add(operand(0), operand(1));
    case Opcode::sub:
      return add(operand(0), operand(1), -1);
    case Opcode::mul:
      return multiply(operand(0), operand(1));
    case Opcode::mad: {
      const Known product = multiply(operand(0), operand(1));
      return product ? Known(add(*product, bits(operation.input(2)))) : std::nullopt;
    }
    case Opcode::div:
      return combine(Term::Kind::quotient, whole(0), whole(1));
    case Opcode::rem:
      return combine(Term::Kind::remainder, whole(0), whole(1));
    case Opcode::min:
    case Opcode::max:
      if (form.words().size() > 1) return std::nullopt;  // .relu
      return combine(form.opcode() == Opcode::min ? Term::Kind::minimum : Term::Kind::maximum, whole(0),
                     whole(1));
    case Opcode::selp:
      return combine(Term::Kind::selection, whole(0), whole(1));
    default:
      return evaluate_bitwise(operation);
  }
}

// Compilers write products, quotients, remainders and sums with powers of two in these ways.
Indices::Known Indices::evaluate_bitwise(const Operation& operation) {
  const Type type = operation.form->type();
  const Opcode opcode = operation.opcode();
  if (opcode != Opcode::shl && opcode != Opcode::shr && opcode != Opcode::and_ && opcode != Opcode::or_) {
    return std::nullopt;
  }
  const IndexExpression right = bits(operation.input(1));
  const auto count = static_cast<std::uint64_t>(right.constant);
  if (!right.is_constant() || count >= INT32_MAX) return std::nullopt;
  const IndexExpression left = bits(operation.input(0));
  if (opcode == Opcode::or_) {
    const auto is_clear = [&](std::uint64_t number) { return number % std::bit_ceil(count + 1) == 0; };
    const auto is_clear_term = [&](const auto& term) { return is_clear(term.second); };
    const bool is_sum = is_clear(left.constant) && std::ranges::all_of(left.terms, is_clear_term);
    return is_sum ? Known(add(left, right)) : std::nullopt;
  }
  if (opcode == Opcode::and_) {
    if (!std::has_single_bit(count + 1)) return std::nullopt;
    return combine(Term::Kind::remainder, number(operation.input(0), type), {right.constant + 1});
  }
  if (count >= std::min<std::size_t>(8 * size_of(type), 48)) return std::nullopt;
  const IndexExpression power{std::int64_t{1} << count};
  return opcode == Opcode::shl ? multiply(left, power)
                               : combine(Term::Kind::quotient, number(operation.input(0), type), power);
}

Indices::Known Indices::evaluate_join(const Phi& phi) {
  Known same;
  for (const Phi::Input& input : phi.inputs) {
    if (program_.kind(input.value) == Kind::undefined) continue;
    const Known& each = expressions_[input.value];
    if (!each || (same && *same != *each)) return std::nullopt;
    same = each;
  }
  return same;
}

// The constant that each round adds to a phi of the header.
std::optional<std::int64_t> Indices::step_of(const Phi& phi, BlockId latch) {
  const Operation* sum = definitions_[std::ranges::find(phi.inputs, latch, &Phi::Input::from)->value];
  while (sum != nullptr && sum->is_copy()) sum = definitions_[sum->input(0)];
  if (sum == nullptr || sum->opcode() != Opcode::add || sum->guard || sum->form->words().size() != 1 ||
      !is_integer(sum->form->type()) || sum->inputs.size() != 2 ||
      std::ranges::count(sum->inputs, phi.result) != 1) {
    return std::nullopt;
  }
  const IndexExpression step = bits(sum->input(sum->input(0) == phi.result ? 1 : 0));
  return step.is_constant() ? std::optional(sign_extended(step.constant, size_of(sum->form->type())))
                            : std::nullopt;
}

// It is known for a loop that goes on while `counter + step < limit`.
Range Indices::rounds_of(const Loop& loop) {
  const BlockId latch = loop.latches[0];
  const Block& last = program_.kernel().blocks[latch];
  const Operation* test = last.exit && last.exit->guard ? definitions_[last.exit->guard.predicate] : nullptr;
  if (test == nullptr || test->opcode() != Opcode::setp || test->guard || test->form->layout() != "rii" ||
      last.targets.size() != 1 || last.targets[0] == last.next) {
    return {};
  }
  const bool goes_on_if_true = (last.targets[0] == loop.header) != last.exit->guard.negated;
  if (!test->form->has(goes_on_if_true ? Modifier::lt : Modifier::ge)) return {};
  const Type type = test->form->type();
  for (const Phi& phi : program_.kernel().blocks[loop.header].phis) {
    const bool is_latch_first = phi.inputs[0].from == latch;
    if (phi.inputs[is_latch_first ? 0 : 1].value != test->input(0)) continue;
    const auto step = step_of(phi, latch);
    const Known start = exact(phi.inputs[is_latch_first ? 1 : 0].value, type);
    const Known limit = exact(test->input(1), type);
    if (!step || *step <= 0 || *step > INT32_MAX || !start || !limit) continue;
    const std::int64_t highest = std::max(range(*start).high, range(*limit).high - 1);
    if (highest + *step > range_of(type).high) continue;
    return {0, std::max<std::int64_t>(range(*limit).high - 1 - range(*start).low, 0) / *step};
  }
  return {};
}

void Indices::evaluate_counters(const Loop& loop) {
  const std::vector<Phi>& phis = program_.kernel().blocks[loop.header].phis;
  if (phis.empty() || phis[0].inputs.size() != 2 || loop.latches.size() != 1) return;
  const IndexExpression counter =
      new_term({.kind = Term::Kind::counter, .range = rounds_of(loop), .loop = loop.header});
  for (const Phi& phi : phis) {
    const auto step = step_of(phi, loop.latches[0]);
    const Value start = phi.inputs[phi.inputs[0].from == loop.latches[0] ? 1 : 0].value;
    if (step) expressions_[phi.result] = add(bits(start), counter, *step);
  }
}

}  // namespace ptxbind::ir
