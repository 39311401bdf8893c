#include "ir/analysis/indices.hpp"

#include <algorithm>
#include <bit>

namespace ptxbind::ir {
namespace {

using ValueKind = ValueInfo::Kind;

// A longer sum becomes an opaque term, which keeps time and memory in proportion to the kernel.
constexpr std::size_t most_terms = 12;

std::int64_t sign_extended(std::int64_t bits, std::size_t bytes) {
  const std::size_t unused = 64 - 8 * bytes;
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(bits) << unused) >> unused;
}

}  // namespace

bool is_plain_integer(const Program& program, const Operation& operation) {
  const Form& form = *operation.form;
  const std::size_t size = size_of(form.type()) * (form.has(Modifier::wide) ? 2 : 1);
  return form.category() == Category::compute && !operation.guard && is_integer(form.type()) &&
         is_integer(form.source_type()) && operation.results.size() == 1 &&
         !form.has_any({Modifier::sat, Modifier::cc}) && form.words().size() <= 3 &&
         form.layout().find_first_not_of("ri") == std::string::npos &&
         size_of(program.values[operation.results[0]].type) == size;
}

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
      expressions_(program.values.size()),
      reach_(program.kernel().blocks.size()) {
  for (std::size_t axis = 0; axis < axis_count; ++axis) {
    terms_.add_term({Term::Kind::index, {0, (shape ? axis_lengths(*shape)[axis] : INT32_MAX) - 1}});
  }
  const ControlFlow flow(program.kernel());
  const std::vector<Loop> loops = find_loops(flow);
  auto next_loop = loops.begin();
  for (const BlockId id : flow.dominators.order()) {
    const Block& block = program.kernel().blocks[id];
    const Loop* loop = next_loop != loops.end() && next_loop->header == id ? &*next_loop++ : nullptr;
    const auto has_side_entrance = [&](BlockId from) {
      return flow.dominators.is_back_edge(from, id) && !flow.dominators.dominates(id, from);
    };
    if (flow.predecessors[id].empty() || std::ranges::any_of(flow.predecessors[id], has_side_entrance)) {
      reach_[id] = std::make_shared<Conditions>();
    } else if (const std::vector<Entry> entries = entries_of(id, flow); entries.empty()) {
      continue;
    } else if (loop != nullptr) {
      reach_[id] = enter_loop(*loop, flow, entries);
    } else {
      reach_[id] = common_reach(entries);
      for (const Phi& phi : block.phis) expressions_[phi.result] = evaluate_join(phi, entries);
    }
    evaluate_block(block, *reach_[id]);
  }
}

void Indices::evaluate_block(const Block& block, const Conditions& given) {
  for (const Operation& operation : block.operations) {
    if (operation.guard || !is_integer(operation.form->type()) || operation.form->has_floats()) continue;
    for (const Value result : operation.results) {
      if (!program_.is_temporary(result)) continue;
      Known known = operation.category() == Category::load  ? evaluate_load(operation, result)
                    : is_plain_integer(program_, operation) ? evaluate(operation, given)
                                                            : evaluate_half(operation, result, given);
      if (known && known->terms.size() <= most_terms) expressions_[result] = std::move(known);
    }
  }
}

IndexExpression Indices::bits(Value value) {
  const ValueInfo& info = program_.values[value];
  if (info.kind == ValueKind::integer) return {info.number};
  if (info.kind == ValueKind::index) {
    return terms_[info.number].range.high == 0 ? IndexExpression{}
                                               : IndexExpression{.terms = {{info.number, 1}}};
  }
  if (info.kind == ValueKind::extent && shape_) return {axis_lengths(*shape_)[info.number]};
  const Range any =
      info.kind == ValueKind::extent ? Range{1, INT32_MAX} : range_of(integer_type(size_of(info.type), true));
  // A register that was not lifted may hold another number each time.
  if (info.kind != ValueKind::temporary && info.kind != ValueKind::extent)
    return terms_.add_term({.range = any});
  if (!expressions_[value]) expressions_[value] = terms_.add_term({.range = any});
  return *expressions_[value];
}

IndexExpression Indices::number(Value value, Type type, const Conditions& given) {
  if (Known known = terms_.exact(bits(value), type, given)) return *std::move(known);
  if (!program_.is_temporary(value)) return terms_.add_term({.range = range_of(type)});
  const auto [place, is_new] = numbers_.try_emplace({value, type});
  if (is_new) place->second = terms_.add_term({.range = range_of(type)});
  return place->second;
}

// Of all the constants with those low bits, the one nearest to zero is least likely to make a sum wrap round.
IndexExpression Indices::operand(Value value, std::size_t size) {
  IndexExpression expression = bits(value);
  if (expression.is_constant()) expression.constant = sign_extended(expression.constant, size);
  return expression;
}

Indices::Known Indices::evaluate_load(const Operation& load, Value result) {
  if (const auto constant = loads_.constant(result)) return IndexExpression{*constant};
  const std::size_t size = size_of(load.form->type());
  const bool is_extended = size < size_of(program_.values[result].type);
  const Type type = is_extended ? load.form->type() : integer_type(size, true);
  const auto slot = loads_.slot(result);
  if (!slot)
    return is_extended && load.opcode() == Opcode::ld ? Known(terms_.add_term({.range = range_of(type)}))
                                                      : std::nullopt;
  const auto [place, is_new] = arguments_.try_emplace({*slot, type});
  if (is_new)
    place->second = terms_.add_term({.kind = Term::Kind::argument, .range = range_of(type), .slot = *slot});
  return place->second;
}

Indices::Known Indices::evaluate(const Operation& operation, const Conditions& given) {
  const Form& form = *operation.form;
  const Type type = form.source_type();
  const std::size_t size = size_of(form.type());
  const auto whole = [&](std::size_t i) { return number(operation.input(i), type, given); };
  const auto low = [&](std::size_t i) { return operand(operation.input(i), size); };
  switch (form.opcode()) {
    case Opcode::mov:
    case Opcode::cvt:
      return size > size_of(type) ? whole(0) : low(0);
    case Opcode::cvta:
      return form.space() == Space::global ? Known(low(0)) : std::nullopt;
    case Opcode::neg:
      return add({}, low(0), -1);
    case Opcode::not_:
      return add({-1}, low(0), -1);
    case Opcode::add:
      return terms_.merge_fraction(add(low(0), low(1)), given);
    case Opcode::sub:
      return add(low(0), low(1), -1);
    case Opcode::mul:
    case Opcode::mul24:
      return evaluate_product(operation, given);
    case Opcode::mad:
    case Opcode::mad24: {
      const Known product = evaluate_product(operation, given);
      if (!product) return std::nullopt;
      const std::size_t width = size_of(program_.values[operation.results[0]].type);
      return terms_.merge_fraction(add(*product, operand(operation.input(2), width)), given);
    }
    case Opcode::div:
      return terms_.divide(Term::Kind::quotient, whole(0), whole(1), given);
    case Opcode::rem:
      return terms_.divide(Term::Kind::remainder, whole(0), whole(1), given);
    case Opcode::min:
    case Opcode::max:
      if (form.words().size() > 1 || operation.inputs.size() != 2) return std::nullopt;  // .relu
      return terms_.extreme(form.opcode() == Opcode::min ? Term::Kind::minimum : Term::Kind::maximum,
                            whole(0), whole(1), given);
    case Opcode::selp:
      return evaluate_selection(operation, given);
    case Opcode::shl:
    case Opcode::shr:
    case Opcode::bfe:
      return evaluate_shift(operation, given);
    case Opcode::and_:
    case Opcode::or_:
      return evaluate_bitwise(operation, given);
    default:
      return std::nullopt;
  }
}

Indices::Known Indices::evaluate_product(const Operation& operation, const Conditions& given) {
  const Form& form = *operation.form;
  const Type type = form.type();
  const bool is_short = form.opcode() == Opcode::mul24 || form.opcode() == Opcode::mad24;
  if (!is_short && !form.has_any({Modifier::wide, Modifier::hi}))
    return terms_.product(operand(operation.input(0), size_of(type)),
                          operand(operation.input(1), size_of(type)));
  const IndexExpression left = number(operation.input(0), type, given);
  if (is_short) {
    const IndexExpression right = number(operation.input(1), type, given);
    const auto fits = [&](const IndexExpression& each) {
      return terms_.is_within(each, {0, (1 << 23) - 1}, given);
    };
    return form.has(Modifier::lo) && fits(left) && fits(right) ? terms_.product(left, right) : std::nullopt;
  }
  if (form.has(Modifier::wide)) return terms_.product(left, number(operation.input(1), type, given));
  const IndexExpression right = operand(operation.input(1), size_of(type));
  if (!right.is_constant()) return std::nullopt;
  const int width = 8 * static_cast<int>(size_of(type));
  const __int128 wrap = !is_signed(type) && right.constant < 0 ? __int128{1} << width : 0;
  return terms_.fraction(left, right.constant + wrap, width, given);
}

Indices::Known Indices::evaluate_selection(const Operation& operation, const Conditions& given) {
  const std::size_t size = size_of(operation.form->type());
  std::array<Conditions, 2> ways{given, given};
  std::vector<Terms::Alternative> alternatives;
  for (std::size_t i = 0; i < ways.size(); ++i) {
    if (assume(operation.input(2), i == 0, ways[i]))
      alternatives.push_back({operand(operation.input(i), size), &ways[i]});
  }
  return alternatives.empty() ? std::nullopt : terms_.any_of(alternatives);
}

Indices::Known Indices::evaluate_shift(const Operation& operation, const Conditions& given) {
  const Type type = operation.form->type();
  const std::int64_t width = 8 * static_cast<std::int64_t>(size_of(type));
  const IndexExpression count = bits(operation.input(1));
  if (!count.is_constant() || count.constant < 0 || count.constant >= width) return std::nullopt;
  const int shift = static_cast<int>(count.constant);
  if (operation.opcode() == Opcode::shl)
    return add({}, bits(operation.input(0)), static_cast<std::int64_t>(std::uint64_t{1} << shift));
  // The high part of a wide product, which may itself be too large to have a range.
  const Operation* product = definitions_[operation.input(0)];
  if (operation.opcode() == Opcode::shr && product != nullptr && product->opcode() == Opcode::mul &&
      product->form->has(Modifier::wide) && is_plain_integer(program_, *product)) {
    const Type narrow = product->form->type();
    const IndexExpression left = number(product->input(0), narrow, given);
    const IndexExpression right = number(product->input(1), narrow, given);
    const auto has_no_top_bit = [&] {
      return right.constant >= 0 && terms_.is_within(left, {0, INT32_MAX}, given);
    };
    if (right.is_constant() &&
        (is_signed(narrow) == is_signed(type) || (size_of(narrow) == 4 && has_no_top_bit())))
      return terms_.fraction(left, right.constant, shift, given);
  }
  const IndexExpression whole = number(operation.input(0), type, given);
  Known shifted = shift < 58 ? terms_.quotient(whole, std::int64_t{1} << shift, given)
                             : terms_.fraction(whole, 1, shift, given);
  if (operation.opcode() == Opcode::shr || !shifted) return shifted;
  const IndexExpression length = bits(operation.input(2));
  if (is_signed(type) || !length.is_constant() || length.constant < 0 || length.constant > 48)
    return std::nullopt;
  return terms_.remainder(*shifted, std::int64_t{1} << length.constant, given);
}

// Compilers write remainders, and sums of numbers that share no bit, in these ways.
Indices::Known Indices::evaluate_bitwise(const Operation& operation, const Conditions& given) {
  const std::size_t size = size_of(operation.form->type());
  IndexExpression left = operand(operation.input(0), size);
  IndexExpression right = operand(operation.input(1), size);
  const bool is_or = operation.opcode() == Opcode::or_;
  if (left.is_constant() && right.is_constant())
    return IndexExpression{is_or ? left.constant | right.constant : left.constant & right.constant};
  if (is_or) {
    const auto fits_below = [&](const IndexExpression& low, const IndexExpression& high) {
      const std::uint64_t used = common_factor(high) | high.constant | Range::limit;
      return terms_.is_within(low, {0, (std::int64_t{1} << std::countr_zero(used)) - 1}, given);
    };
    return fits_below(right, left) || fits_below(left, right) ? Known(add(left, right)) : std::nullopt;
  }
  if (left.is_constant()) std::swap(left, right);
  if (!right.is_constant() || right.constant == 0) return right.is_constant() ? Known(right) : std::nullopt;
  // A mask of the bits from `lowest` up to `above`, which is 0 if the mask goes to the top.
  const auto mask = static_cast<std::uint64_t>(right.constant);
  const std::uint64_t lowest = mask & -mask;
  const std::uint64_t above = mask + lowest;
  if ((above & (above - 1)) != 0 || std::max(lowest, above) >= Range::limit) return std::nullopt;
  Known kept = above == 0 ? left : terms_.remainder(left, static_cast<std::int64_t>(above), given);
  if (!kept || lowest == 1) return kept;
  const Known units = terms_.quotient(*kept, static_cast<std::int64_t>(lowest), given);
  return units ? Known(add({}, *units, static_cast<std::int64_t>(lowest))) : std::nullopt;
}

// Two members of a struct may be loaded as one number, and then taken apart.
Indices::Known Indices::evaluate_half(const Operation& operation, Value result, const Conditions& given) {
  if (operation.opcode() != Opcode::mov || operation.form->layout() != "{rr}i") return std::nullopt;
  const IndexExpression whole = bits(operation.input(0));
  if (result == operation.results[0]) return whole;
  const int width = 4 * static_cast<int>(size_of(operation.form->type()));
  return whole.is_constant() ? IndexExpression{whole.constant >> width}
                             : terms_.quotient(whole, std::int64_t{1} << width, given);
}

Indices::Known Indices::evaluate_join(const Phi& phi, std::span<const Entry> entries) {
  const Type type = program_.values[phi.result].type;
  if (!is_integer(type)) return std::nullopt;
  std::vector<Terms::Alternative> alternatives;
  for (const Phi::Input& input : phi.inputs) {
    const auto entry = std::ranges::lower_bound(entries, input.from, {}, &Entry::from);
    if (entry == entries.end() || entry->from != input.from ||
        program_.kind(input.value) == ValueKind::undefined)
      continue;
    alternatives.push_back({operand(input.value, size_of(type)), entry->reach.get()});
  }
  return alternatives.empty() ? std::nullopt : terms_.any_of(alternatives);
}

}  // namespace ptxbind::ir
