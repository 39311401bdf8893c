// Small changes to the text of PTX, which keep its comments and line information.
#pragma once

#include <string>
#include <string_view>

#include "options.hpp"

namespace ptxbind::generator {

/// nvcc loads a packed struct's 64-bit member in pieces, and joins them with `bfi.b64`. The assemblers of
/// CUDA 13.0 and 13.5 merge those steps, and can then put the upper half in the lower half's register. They
/// do so for `mov` and `or` too, so the last step becomes a multiplication.
std::string without_wide_inserts(std::string_view ptx);

std::string with_version(std::string_view ptx, ir::Version version);

/// Says in the PTX itself what the options would tell ptxas, so that the driver's assembler obeys them too.
std::string with_assembler_options(std::string_view ptx, const AssemblerOptions& options);

}  // namespace ptxbind::generator
