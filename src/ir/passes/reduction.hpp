// Fuses producers into a launch whose threads work together, such as a reduction. That launch keeps its shape
// and all its code, and its threads do the producers' work just before they need it.
#pragma once

#include "ir/passes/producer.hpp"

namespace ptxbind::ir {

/// The producer's threads from `end` on do nothing. Refuses unless each element that the two have in common
/// belongs to one block of the consumer, or to one thread of its grid-stride loop.
Stage fuse_into_reduction(const Producer& producer, std::int64_t end, const Stage& consumer);

}  // namespace ptxbind::ir
