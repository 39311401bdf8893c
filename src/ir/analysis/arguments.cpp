#include "ir/analysis/arguments.hpp"

#include "ir/analysis/instructions.hpp"
#include "ir/analysis/symbols.hpp"
#include "ir/analysis/walk.hpp"

namespace ptxbind::ir {

ArgumentLoads::ArgumentLoads(const Function& kernel) {
  for (std::uint32_t i = 0; i < kernel.parameters.size(); ++i) addresses_[kernel.parameters[i].name] = {i, 0};
  const Symbols symbols(kernel);
  for_each<Instruction>(kernel, [&](const Instruction& instruction) {
    const std::vector<Operand>& operands = instruction.operands;
    std::optional<Slot> address;
    if (instruction.opcode == "mov" && operands.size() == 2) address = locate(operands[1], 0);
    if (instruction.opcode == "add" && operands.size() == 3 && operands[2].kind == Operand::Kind::integer) {
      address = locate(operands[1], operands[2].value);
    }
    if (address && symbols.is_set_once(operands[0].name)) addresses_[operands[0].name] = *address;
  });
}

std::optional<Slot> ArgumentLoads::locate(const Operand& operand, std::int64_t offset) const {
  const auto found = addresses_.find(operand.name);
  if (found == addresses_.end()) return std::nullopt;
  const std::uint64_t total = std::uint64_t{found->second.offset} + operand.value + offset;
  if (total > UINT16_MAX) return std::nullopt;  // outside any block of arguments
  return Slot{found->second.parameter, static_cast<std::uint32_t>(total)};
}

std::optional<Slot> ArgumentLoads::slot(const Instruction& instruction) const {
  const bool is_parameter_load = instruction.opcode == "ld" && category(instruction) == Category::load &&
                                 space_of(instruction) == Space::param;
  return is_parameter_load ? locate(address_of(instruction), 0) : std::nullopt;
}

void split_argument_loads(Function& kernel) {
  const ArgumentLoads loads(kernel);
  std::vector<Statement> body;
  for (Statement& statement : kernel.body) {
    const auto* load = std::get_if<Instruction>(&statement);
    const auto slot = load != nullptr ? loads.slot(*load) : std::nullopt;
    if (!slot || (has_any(*load, {"v2", "v4"}) && load->operands[0].kind != Operand::Kind::vector)) {
      body.push_back(std::move(statement));
      continue;
    }
    Instruction scalar = *load;
    scalar.modifiers = {"param", std::string(source_type(*load))};
    scalar.operands[1].name = kernel.parameters[slot->parameter].name;
    scalar.operands[1].value = slot->offset;
    for (const Operand& element : elements(load->operands[0])) {
      scalar.operands[0] = element;
      if (element.name != "_") body.emplace_back(scalar);
      scalar.operands[1].value += static_cast<std::int64_t>(type_size(source_type(*load)));
    }
  }
  kernel.body = std::move(body);
}

}  // namespace ptxbind::ir
