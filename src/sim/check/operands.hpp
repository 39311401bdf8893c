#pragma once

#include <optional>
#include <string>

#include "sim/check/forms.hpp"
#include "sim/check/names.hpp"

namespace ptxbind::sim {

/// Why the instruction's operands do not suit the form; none if they do. All their names must be declared.
std::optional<std::string> operand_mismatch(const ir::Instruction& instruction, const InstructionForm& form,
                                            const Names& names);

}  // namespace ptxbind::sim
