// Conditions that several passes share. Each function returns, or refuses.
#pragma once

#include "ir/kernel.hpp"
#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// Refuses because of one operation, whose spelling replaces the `{}`.
[[noreturn]] void refuse_at(const Program& program, const Operation& operation, Obstacle kind,
                            fmt::format_string<std::string> reason);

/// Every instruction has a category, and none is `griddepcontrol`. The special registers tell only of a
/// thread, its block and the grid's extents: no clocks, clusters or `%envreg`, through which a cooperative
/// launch finds its barrier.
void require_known_instructions(const Program& program);

/// Threads do not work together: no shared memory, barriers, warp instructions or atomics.
void require_lone_threads(const Program& program);
bool has_lone_threads(const Program& program);

/// No thread ends inside a function, where the kernel's own branches would not show it.
void require_returning_callees(const Program& program);

/// It reads its indices and extents as 32 bits, so that other values can take their place.
void require_whole_index_reads(const Program& program);

/// It reads no other special register, such as `%laneid`, which another shape would change.
void require_no_lane_reads(const Program& program);

bool is_dynamic_shared(const Variable& variable);

/// The kernel does the same when it is assembled for this later target.
void require_same_warps(const Program& program, int target);

/// The kernel allows this block, and does not run in clusters.
void require_block(const Program& program, const Extents& block);

/// 90 for `sm_90a`. Refuses targets before `sm_30`, whose arithmetic had other defaults.
int target_number(const Module& header);

}  // namespace ptxbind::ir
