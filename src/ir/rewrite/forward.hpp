// The second half of fusion: elements live in registers from their first load to one last store.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/footprint.hpp"

namespace ptxbind::ir {

/// What a kernel does through one address. If it writes, all its bytes must be known and no other thread's.
struct ArrayUse {
  struct Site {
    std::size_t position = 0;  ///< of a load or a store in the body
    Footprint bytes{};
  };
  std::string pointer{};  ///< an operand of `ld.param` that gives the address, without the brackets
  bool is_written = false;
  std::vector<Site> sites{};
};

/// Replaces the arrays' loads and stores with moves. The kernel must leave only through the end of its body,
/// or before `start`, where it must not yet have touched memory or met a label. The names it adds have no
/// `$`.
void keep_in_registers(Function& kernel, std::size_t start, const std::vector<ArrayUse>& arrays,
                       const Shape& shape);

}  // namespace ptxbind::ir
