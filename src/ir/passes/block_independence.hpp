#pragma once

#include "ir/passes/pass.hpp"

namespace ptxbind::ir {

/// Refuses a launch in which one block may read what another writes. CUDA promises no order of blocks, but
/// programs come to rely on the usual one, as a sum in place does.
void require_unrelated_blocks(const Cluster& cluster);

}  // namespace ptxbind::ir
