#include "ir/analysis/distances.hpp"

#include "ir/analysis/indices.hpp"

namespace ptxbind::ir {
namespace {

constexpr int deepest_address = 200;

}  // namespace

Distances::Distances(const Program& program) : program_(program), definitions_(find_definitions(program)) {}

IndexExpression Distances::address(const Operation& access) {
  return add(low_bits(access.base(), 0), low_bits(access.offset(), 0));
}

std::optional<std::int32_t> Distances::between(const Operation& first, const Operation& second) {
  const IndexExpression start = address(first);
  const IndexExpression distance = add(address(second), start, -1);
  return distance.is_constant() ? std::optional(static_cast<std::int32_t>(distance.constant)) : std::nullopt;
}

IndexExpression Distances::low_bits(Value value, int depth) {
  if (const std::optional<std::int64_t> literal = program_.integer(value)) return {*literal};
  if (const auto found = known_.find(value); found != known_.end()) return found->second;
  const Operation* operation = definitions_[value];
  const auto formula =
      operation != nullptr && depth < deepest_address ? evaluate(*operation, depth + 1) : std::nullopt;
  return known_[value] = formula.value_or(IndexExpression{.terms = {{value, 1}}});
}

std::optional<IndexExpression> Distances::evaluate(const Operation& operation, int depth) {
  const Form& form = *operation.form;
  if (!is_plain_integer(program_, operation) || size_of(form.type()) < 4 || size_of(form.source_type()) < 4 ||
      form.has(Modifier::hi))
    return std::nullopt;
  const auto input = [&](std::size_t i) { return low_bits(operation.input(i), depth); };
  const auto product_plus = [&](const IndexExpression& sum) -> std::optional<IndexExpression> {
    if (input(1).is_constant()) return add(sum, input(0), input(1).constant);
    return input(0).is_constant() ? std::optional(add(sum, input(1), input(0).constant)) : std::nullopt;
  };
  switch (form.opcode()) {
    case Opcode::mov:
    case Opcode::cvt:
      return input(0);
    case Opcode::add:
    case Opcode::sub:
      return add(input(0), input(1), form.opcode() == Opcode::add ? 1 : -1);
    case Opcode::mul:
      return product_plus({});
    case Opcode::mad:
      return product_plus(input(2));
    case Opcode::shl:
      if (const auto bits = program_.integer(operation.input(1)); bits && *bits >= 0 && *bits < 32)
        return add({}, input(0), std::int64_t{1} << *bits);
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace ptxbind::ir
