// A schedule that is picked by chance, so that a test meets rewrites which timing would seldom keep.
#pragma once

#include <cstdint>

#include "opt/scheduler.hpp"

namespace ptxbind::opt {

/// One of those that a search might time. The same seed and launches give the same one.
Schedule shuffled_schedule(Scheduler& scheduler, const Allowed& allowed, std::uint64_t seed);

}  // namespace ptxbind::opt
