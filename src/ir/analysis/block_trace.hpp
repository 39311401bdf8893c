// Runs the end of a kernel for every thread of a block, with formulas in place of data. That works where each
// branch and each address in shared memory depends on the thread's index alone, as in a reduction's tree.
#pragma once

#include <vector>

#include "ir/analysis/sites.hpp"

namespace ptxbind::ir {

using FormulaId = std::uint32_t;  ///< an index into `BlockTrace::formulas`

struct Formula {
  enum class Kind : std::uint8_t {
    number,   ///< `bits`, past the address of the shared variable `value` if there is one
    earlier,  ///< what `value` was in `thread` when the trace began
    cell,     ///< what lay `bits` bytes into the shared variable `value` at the first barrier
    result,   ///< of `operation` on `inputs`
  };
  Kind kind = Kind::number;
  Value value = no_value;
  std::uint64_t bits = 0;
  std::uint32_t thread = 0;
  const Operation* operation = nullptr;
  std::vector<FormulaId> inputs{};
};

struct BlockTrace {
  std::vector<Formula> formulas{};
  std::vector<FormulaId> effects{};  ///< the stores and atomics outside shared memory, each thread's in order
  std::size_t cell_bytes = 0;
  std::size_t barriers = 0;
};

/// From `start`, which every thread of a block in one row passes once. Refuses code that does anything else,
/// and threads that share a cell with no barrier between.
BlockTrace trace_block(const Program& program, std::uint32_t threads, SitePosition start);

/// `bar.sync 0`, which `__syncthreads` is.
bool is_block_barrier(const Program& program, const Operation& operation);

}  // namespace ptxbind::ir
