#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/isa/instruction_set.hpp"
#include "sim/isa/symbols.hpp"

namespace ptxbind::sim {

std::optional<Type> parse_type(std::string_view modifier);

/// The bits of a literal operand.
Bits literal_bits(const ir::Operand& operand, Literal literal);

/// A memory operand.
struct Reference {
  Space space = Space::generic;
  Slot base{};
  std::int64_t offset = 0;
};

/// Turns one instruction into ops. A modifier that nothing has taken makes the instruction unsupported,
/// so that none is ever ignored by accident.
class Decoder {
 public:
  static void decode(const ir::Instruction& instruction, Symbols& symbols, Program& program);

  [[noreturn]] static void unsupported();

  const std::string& opcode() const { return instruction_.opcode; }
  Symbols& symbols() { return symbols_; }
  Program& program() { return program_; }

  // Modifiers
  bool has(std::string_view modifier) const { return instruction_.has(modifier); }
  bool take(std::string_view modifier);
  /// The position in `choices` of the one that was present.
  std::optional<std::size_t> take_one_of(std::initializer_list<std::string_view> choices);
  std::size_t require_one_of(std::initializer_list<std::string_view> choices);
  /// Drops every modifier that starts with one of these.
  void ignore(std::initializer_list<std::string_view> prefixes);
  Type take_type();
  std::optional<Type> last_type() const;
  Space take_space();
  /// The form that the opcode and all the remaining modifiers name, if any; it takes them.
  const Form* take_form();

  // Operands
  std::size_t operand_count() const { return instruction_.operands.size(); }
  void require_operands(std::size_t count) const;
  const ir::Operand& operand(std::size_t index) const;
  /// The members of a vector, a vector register or a pair, or else the operand alone.
  std::span<const ir::Operand> elements(std::size_t index) const;
  Slot source(const ir::Operand& operand, Literal literal = Literal::as_written);
  Slot source(std::size_t index, Literal literal = Literal::as_written) {
    return source(operand(index), literal);
  }
  Slot result(const ir::Operand& operand);
  Slot result(std::size_t index = 0) { return result(operand(index)); }
  Reference reference(std::size_t index, Space space);
  Slot constant(Bits value) { return symbols_.constant(value); }
  Slot temporary();

  // Ops. The reference lasts until the next one is emitted.
  Op& emit(Handler run, std::initializer_list<Slot> slots = {});
  Op& emit(Handler run, const Reference& reference);
  /// Emits the named form.
  Op& emit(std::string_view form, Slot result, std::initializer_list<Slot> sources);
  /// Emits the named form and returns the temporary that holds its result.
  Slot compute(std::string_view form, std::initializer_list<Slot> sources);

 private:
  Decoder(const ir::Instruction& instruction, Symbols& symbols, Program& program);

  void decode_guard(const ir::Operand& guard);
  Slot named_value(const ir::Operand& operand);

  const ir::Instruction& instruction_;
  Symbols& symbols_;
  Program& program_;
  std::vector<std::string_view> modifiers_;
  std::vector<std::vector<ir::Operand>> vector_registers_;  ///< for each operand, its elements if it is one
  Op blank_;
  std::uint32_t next_temporary_ = first_temporary;
};

/// Emits a read of `%tid.x` or the like into `result`. False if the name is not such a register.
bool read_special_register(Decoder& decoder, const std::string& name, Slot result);

}  // namespace ptxbind::sim
