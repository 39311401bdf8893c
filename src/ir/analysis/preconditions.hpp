// Conditions that several passes share. Each function returns, or refuses.
#pragma once

#include "ir/analysis/flow.hpp"
#include "ir/index.hpp"

namespace ptxbind::ir {

void require_no_state(const Closure& closure);

/// Every instruction has a category, and none is `griddepcontrol`.
void require_known_instructions(const Flow& flow);

/// The special registers tell only of a thread, its block and the grid's extents: no clocks, clusters or
/// `%envreg`, through which a cooperative launch finds its barrier.
void require_plain_special_registers(const Flow& flow);

}  // namespace ptxbind::ir
