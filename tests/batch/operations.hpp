// Short pieces of arithmetic as PTX, and the values that tell their variants apart.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ptxbind::test {

/// Operations on registers of one width, so that each can take any other's result.
struct OperationFamily {
  std::string name;
  int bits = 32;
  std::string from_integer;  ///< sets `r` from the 32-bit integer `k`

  /// Each sets `r` from `a` and perhaps `b`. It may use `t` of the same width, the predicate `p`, and `h`,
  /// `w` and `d` of 16, 32 and 64 bits.
  std::vector<std::string> operations;

  std::vector<std::uint64_t> values;
};

std::vector<OperationFamily> operation_families();

}  // namespace ptxbind::test
