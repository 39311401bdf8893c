// Has a fill or a copy move fewer bytes in each of more threads, so that it agrees with its neighbours on
// which thread has which element.
#pragma once

#include "ir/passes/flatten.hpp"

namespace ptxbind::ir {

/// Refuses a launch that does more than fill or copy a run of bytes, or whose words are no wider than `word`.
Stage narrowed(const Stage& stage, const Numbering& numbering, std::int64_t word);

}  // namespace ptxbind::ir
