#include "ir/analysis/arguments.hpp"

#include <algorithm>

namespace ptxbind::ir {

ArgumentLoads::ArgumentLoads(const Program& program, std::span<const Constant> constants) {
  for (const Constant& constant : constants) {
    for (std::uint32_t i = 0; i < std::min<std::uint32_t>(constant.size, 8); ++i) {
      bytes_[{constant.slot.parameter, constant.slot.offset + i}] = constant.bits >> (8 * i);
    }
  }
  std::unordered_map<Value, Slot> addresses;  // each parameter, and each value that points into one
  const Procedure& kernel = program.kernel();
  for (std::uint32_t i = 0; i < kernel.parameters.size(); ++i) addresses[kernel.parameters[i]] = {i, 0};
  for_each_in_procedure(kernel, [&](const Operation& operation) {
    const auto base = addresses.find(operation.input(0));
    const auto offset = operation.inputs.size() == 1 ? 0 : program.integer(operation.input(1));
    if (base == addresses.end() || !offset || operation.results.empty()) return;
    const std::uint64_t total = std::uint64_t{base->second.offset} + *offset;
    if (total > UINT16_MAX) return;  // outside any block of arguments
    Slot slot{base->second.parameter, static_cast<std::uint32_t>(total)};
    const Form& form = *operation.form;
    if (form.opcode() == Opcode::ld && form.space() == Space::param &&
        form.lanes() == operation.results.size()) {
      for (const Value result : operation.results) {
        if (program.is_temporary(result)) loads_[result] = {slot, form.type()};
        slot.offset += size_of(form.type());
      }
    } else if (!operation.guard && program.is_temporary(operation.results[0]) &&
               operation.results.size() == 1 &&
               (form.opcode() == Opcode::add ||
                (form.opcode() == Opcode::mov && form.layout().size() == 2))) {
      addresses[operation.results[0]] = slot;
    }
  });
}

std::optional<Slot> ArgumentLoads::slot(Value value) const {
  const auto found = loads_.find(value);
  return found == loads_.end() ? std::nullopt : std::optional(found->second.slot);
}

std::optional<std::int64_t> ArgumentLoads::constant(Value value) const {
  const auto found = loads_.find(value);
  if (found == loads_.end() || !is_integer(found->second.type)) return std::nullopt;
  auto [slot, type] = found->second;
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < size_of(type); ++i, ++slot.offset) {
    const auto byte = bytes_.find(slot);
    if (byte == bytes_.end()) return std::nullopt;
    bits |= std::uint64_t{byte->second} << (8 * i);
  }
  const std::uint64_t sign = is_signed(type) ? std::uint64_t{1} << (8 * size_of(type) - 1) : 0;
  return (bits ^ sign) - sign;
}

ArgumentLayout argument_layout(const Program& program) {
  Function signature;
  for (const Value parameter : program.kernel().parameters)
    signature.parameters.push_back(*program.variable(parameter));
  return argument_layout(signature);
}

}  // namespace ptxbind::ir
