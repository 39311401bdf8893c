#pragma once

#include "ir/analysis/flow.hpp"

namespace ptxbind::ir {

/// The flow of a module's one kernel, with a copy from each store to every load that the assembler might hand
/// the stored value to. It keeps local memory in registers where it can. In shared and global memory it
/// forwards a value to a later load, though not across a barrier.
Flow flow_through_memory(const Module& kernel);

}  // namespace ptxbind::ir
