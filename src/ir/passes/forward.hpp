// The second half of fusion: elements live in registers from their first load to one last store.
#pragma once

#include <span>
#include <vector>

#include "ir/analysis/access_set.hpp"
#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// What a kernel does through one address. If it writes, no thread touches another's bytes.
struct ArrayUse {
  /// A load or a store of the same bytes every time.
  struct Site {
    BlockId block = no_block;
    std::size_t position = 0;
    Footprint bytes{};
  };
  Value parameter = no_value;  ///< which holds the address, at `offset`
  std::int64_t offset = 0;
  bool is_written = false;
  bool has_other_accesses = false;  ///< than the sites
  std::vector<Site> sites{};
};

/// Replaces the arrays' loads and stores with moves. `start` and `end` are empty blocks: all the accesses
/// come after the one, and every thread that passes it leaves through the other. `promote` must follow.
void keep_in_registers(Program& program, BlockId start, BlockId end, std::span<const ArrayUse> arrays);

}  // namespace ptxbind::ir
