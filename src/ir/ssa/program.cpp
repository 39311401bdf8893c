#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

std::optional<std::int64_t> Program::integer(Value value) const {
  return kind(value) == ValueInfo::Kind::integer ? std::optional(values[value].number) : std::nullopt;
}

const Variable* Program::variable(Value value) const {
  return kind(value) == ValueInfo::Kind::variable ? &variables[values[value].number] : nullptr;
}

const Procedure* Program::procedure(Value value) const {
  return kind(value) == ValueInfo::Kind::function ? &procedures[values[value].number] : nullptr;
}

Value Program::add(const ValueInfo& value) {
  values.push_back(value);
  return values.size() - 1;
}

Value Program::add(Variable variable) {
  variables.push_back(std::move(variable));
  return add(ValueInfo{ValueInfo::Kind::variable, Type::none, std::ssize(variables) - 1});
}

std::string axis_register(std::size_t axis, bool is_extent) {
  return fmt::format("%{}{}.{}", is_extent ? "n" : "", axis < 3 ? "tid" : "ctaid", "xyz"[axis % 3]);
}

}  // namespace ptxbind::ir
