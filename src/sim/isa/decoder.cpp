#include "sim/isa/decoder.hpp"

#include <algorithm>

namespace ptxbind::sim {

using OperandKind = ir::Operand::Kind;

std::optional<Type> parse_type(std::string_view modifier) {
  static constexpr std::pair<std::string_view, unsigned> types[] = {
      {"u32", 4},    {"s32", 4},  {"f32", 4},    {"u64", 8},    {"s64", 8},   {"f64", 8},   {"pred", 1},
      {"u16", 2},    {"s16", 2},  {"u8", 1},     {"s8", 1},     {"f16", 2},   {"f16x2", 4}, {"bf16", 2},
      {"bf16x2", 4}, {"tf32", 4}, {"e4m3x2", 2}, {"e5m2x2", 2}, {"u16x2", 4}, {"s16x2", 4}};
  std::string name(modifier);
  if (name.starts_with('b') && !name.starts_with("bf")) name.front() = 'u';
  for (const auto& [known, bytes] : types) {
    if (known == name) return Type{std::move(name), bytes};
  }
  return {};
}

Bits literal_bits(const ir::Operand& operand, Literal literal) {
  const auto bits = static_cast<Bits>(operand.value);
  if (literal == Literal::predicate) return bits != 0 ? 1 : 0;
  if (literal == Literal::as_written || (literal == Literal::f32 && operand.kind == OperandKind::float32))
    return bits;
  const double value = operand.kind == OperandKind::float32   ? from_bits<float>(bits)
                       : operand.kind == OperandKind::float64 ? from_bits<double>(bits)
                                                              : static_cast<double>(operand.value);
  return literal == Literal::f32 ? to_bits(static_cast<float>(value)) : to_bits(value);
}

Decoder::Decoder(const ir::Instruction& instruction, Symbols& symbols, Program& program)
    : instruction_(instruction),
      symbols_(symbols),
      program_(program),
      modifiers_(instruction.modifiers.begin(), instruction.modifiers.end()),
      vector_registers_(instruction.operands.size()),
      blank_{.instruction = &instruction} {
  for (std::size_t i = 0; i < operand_count(); ++i) {
    const std::uint32_t width =
        operand(i).kind == OperandKind::name ? symbols.vector_width(operand(i).name) : 1;
    for (std::uint32_t element = 0; width > 1 && element < width; ++element)
      vector_registers_[i].push_back({.name = operand(i).name + '.' + "xyzw"[element]});
  }
}

void Decoder::decode(const ir::Instruction& instruction, Symbols& symbols, Program& program) {
  const InstructionSet::Decode decode = InstructionSet::get().find_decoder(instruction.opcode);
  if (decode == nullptr) unsupported();
  const std::size_t first = program.code.size();
  Decoder decoder(instruction, symbols, program);
  if (instruction.guard) decoder.decode_guard(*instruction.guard);
  decode(decoder);
  if (!decoder.modifiers_.empty()) unsupported();
  if (first < program.code.size()) program.code[first].is_counted = true;
}

void Decoder::unsupported() { refuse(Status::not_supported, "the simulator does not run this instruction"); }

void Decoder::decode_guard(const ir::Operand& guard) {
  Slot predicate = named_value(guard);
  // Every op of the instruction must see the old value, even if one of them writes the register.
  if (operand_count() != 0 && std::ranges::count(elements(0), guard.name, &ir::Operand::name) != 0)
    predicate = compute("_copy", {predicate});
  blank_.guard = predicate;
  blank_.guard_flip = guard.negated ? all_lanes : 0;
}

bool Decoder::take(std::string_view modifier) { return take_one_of({modifier}).has_value(); }

std::optional<std::size_t> Decoder::take_one_of(std::initializer_list<std::string_view> choices) {
  const auto found = std::ranges::find_first_of(modifiers_, choices);
  if (found == modifiers_.end()) return {};
  const std::size_t position = std::ranges::find(choices, *found) - choices.begin();
  modifiers_.erase(found);
  return position;
}

std::size_t Decoder::require_one_of(std::initializer_list<std::string_view> choices) {
  const auto choice = take_one_of(choices);
  if (!choice) unsupported();
  return *choice;
}

void Decoder::ignore(std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes)
    std::erase_if(modifiers_, [&](std::string_view modifier) { return modifier.starts_with(prefix); });
}

Type Decoder::take_type() {
  for (const std::string_view modifier : modifiers_) {
    if (auto type = parse_type(modifier)) {
      take(modifier);
      return *std::move(type);
    }
  }
  unsupported();
}

std::optional<Type> Decoder::last_type() const {
  std::optional<Type> last;
  for (const std::string_view modifier : modifiers_) {
    if (auto type = parse_type(modifier)) last = std::move(type);
  }
  return last;
}

Space Decoder::take_space() {
  if (take_one_of({"global", "const"})) return Space::global;
  if (take_one_of({"shared", "shared::cta"})) return Space::shared;
  if (take_one_of({"param", "param::entry", "param::func"})) return Space::parameter;
  return take("local") ? Space::local : Space::generic;
}

const Form* Decoder::take_form() {
  std::string name = opcode();
  for (const std::string_view modifier : modifiers_) name.append(".").append(modifier);
  const Form* form = InstructionSet::get().find_form(name);
  if (form != nullptr) modifiers_.clear();
  return form;
}

void Decoder::require_operands(std::size_t count) const {
  if (operand_count() != count) unsupported();
}

const ir::Operand& Decoder::operand(std::size_t index) const {
  if (index >= operand_count()) unsupported();
  return instruction_.operands[index];
}

std::span<const ir::Operand> Decoder::elements(std::size_t index) const {
  const ir::Operand& whole = operand(index);
  if (!vector_registers_[index].empty()) return vector_registers_[index];
  if ((whole.kind == OperandKind::vector || whole.kind == OperandKind::pair) && !whole.elements.empty())
    return whole.elements;
  return {&whole, 1};
}

Slot Decoder::named_value(const ir::Operand& operand) {
  Slot value;
  std::int64_t offset = operand.value;
  bool is_shared = false;
  if (const auto slot = symbols_.find_register(operand.name)) {
    value = *slot;
  } else if (const auto location = symbols_.find_location(operand.name)) {
    value = location->base;
    offset += location->offset;
    is_shared = location->space == Space::shared;
  } else if (value = temporary(); !read_special_register(*this, operand.name, value)) {
    refuse(Status::not_supported, "the simulator knows no register or variable {}", operand.name);
  }
  // A shared variable's name stands for its address in that space, not for a generic one.
  const Bits addend = static_cast<Bits>(offset) - (is_shared ? shared_window : 0);
  return addend == 0 ? value : compute("add.u64", {value, constant(addend)});
}

Slot Decoder::source(const ir::Operand& operand, Literal literal) {
  switch (operand.kind) {
    case OperandKind::name:
      return operand.negated ? compute("not.pred", {named_value(operand)}) : named_value(operand);
    case OperandKind::integer:
    case OperandKind::float32:
    case OperandKind::float64:
      return constant(literal_bits(operand, literal));
    default:
      unsupported();
  }
}

Slot Decoder::result(const ir::Operand& operand) {
  if (operand.kind != OperandKind::name) unsupported();
  if (operand.name == "_") return discarded;
  const auto slot = symbols_.find_register(operand.name);
  if (!slot) refuse(Status::not_supported, "the simulator knows no register {}", operand.name);
  return *slot;
}

Reference Decoder::reference(std::size_t index, Space space) {
  const ir::Operand& address = operand(index);
  if (address.kind != OperandKind::address || !address.elements.empty()) unsupported();
  if (address.name.empty()) return {space, constant(0), address.value};
  if (const auto slot = symbols_.find_register(address.name)) return {space, *slot, address.value};
  const auto location = symbols_.find_location(address.name);
  if (!location) refuse(Status::not_supported, "the simulator knows no variable {}", address.name);
  return {location->space, location->base,
          static_cast<std::int64_t>(static_cast<Bits>(location->offset) + address.value)};
}

Slot Decoder::temporary() {
  if (next_temporary_ == first_named_register) unsupported();
  return {next_temporary_++};
}

Op& Decoder::emit(Handler run, std::initializer_list<Slot> slots) {
  Op& op = program_.code.emplace_back(blank_);
  op.run = run;
  std::ranges::copy(slots, op.slots.begin());
  return op;
}

Op& Decoder::emit(Handler run, const Reference& reference) {
  Op& op = emit(run, {reference.base});
  op.space = reference.space;
  op.offset = reference.offset;
  return op;
}

Op& Decoder::emit(std::string_view form, Slot result, std::initializer_list<Slot> sources) {
  const Form* found = InstructionSet::get().find_form(form);
  if (found == nullptr || found->sources.size() != sources.size()) unsupported();
  Op& op = emit(found->run, {result});
  std::ranges::copy(sources, op.slots.begin() + 1);
  return op;
}

Slot Decoder::compute(std::string_view form, std::initializer_list<Slot> sources) {
  const Slot result = temporary();
  emit(form, result, sources);
  return result;
}

}  // namespace ptxbind::sim
