// Small changes to the text of PTX, which keep its comments and line information.
#pragma once

#include <string>
#include <string_view>

namespace ptxbind::generator {

/// Joins two halves with `mov` where nvcc uses `bfi.b64`, as it does to load a packed struct's 64-bit member.
/// The assemblers of CUDA 13.0 and 13.5 can put the upper half of that `bfi` in the wrong register.
std::string without_wide_inserts(std::string_view ptx);

}  // namespace ptxbind::generator
