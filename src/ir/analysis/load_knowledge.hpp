// What an assembler could work out about a loaded value,
// if it knew all that there is to know of the addresses.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/ssa/control_flow.hpp"

namespace ptxbind::ir {

enum class LoadKnowledge : std::uint8_t {
  anything,  ///< it may come from one of the kernel's own stores or tables. Also said of what is not loaded
  equality,  ///< only that it equals another loaded value
  nothing,   ///< it is the only load through its pointer
};

/// For each value. The assembler never knows that two pointer arguments are equal.
std::vector<LoadKnowledge> find_load_knowledge(const Program& program, const ControlFlow& flow);

}  // namespace ptxbind::ir
