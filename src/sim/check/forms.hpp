// The modifiers and operands that each instruction may have.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ir/syntax/module.hpp"

namespace ptxbind::sim {

/// The oldest target and PTX version that have something.
struct Floor {
  int sm = 0;
  ir::Version version{};
};

/// What may stand in one position.
struct OperandRule {
  enum class Kind : std::uint8_t { value, result, address, literal, label, any };

  Kind kind = Kind::value;
  std::string_view type{};
  bool is_optional = false;
  bool may_be_wider = false;   ///< a register larger than the type will do
  bool may_be_symbol = false;  ///< a variable, a function or a special register will do
  bool may_be_pair = false;    ///< `result|predicate`
  std::size_t vector_width = 1;
};

struct InstructionForm {
  std::vector<OperandRule> operands;
  Floor floor;
};

/// Whether the table lists every form of such an instruction. It leaves out what the simulator cannot run.
bool has_listed_forms(const ir::Instruction& instruction);

/// Those that the opcode and the modifiers fit. They point into the instruction.
std::vector<InstructionForm> find_forms(const ir::Instruction& instruction);

/// What its opcode and modifiers need, whichever form it has.
Floor floor_of_words(const ir::Instruction& instruction);

}  // namespace ptxbind::sim
