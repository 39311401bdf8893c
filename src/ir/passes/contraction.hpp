// Learns how an assembler rounds a kernel that leaves it the choice, and writes that choice into the kernel.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// The machine code of each PTX text, from the assembler that runs the kernel. One that it rejects has none.
using Assembler = std::function<std::vector<std::string>(const std::vector<std::string>& texts)>;

/// The same kernel with `fma.rn` wherever the assembler contracts a product and a sum, and `.rn` wherever
/// it could but does not. The proof is that both give the same machine code, byte for byte. Where that is not
/// reached within a budget, refuses as `require_settled_rounding` does.
///
/// A kernel that leaves no choice comes back as it is, with no call of the assembler. Most others take two.
Result<Program> settle_rounding(const Program& program, const Assembler& assemble);

}  // namespace ptxbind::ir
