// PTXBIND_VERIFY: a schedule's first run, beside plain launches on copies of its buffers.
#pragma once

#include <string>

#include "batch/keyed_calls.hpp"
#include "batch/loaded_schedule.hpp"

namespace ptxbind::detail {

bool is_verifying();

/// Does the run's work by the schedule, and waits for it. Throws an Error that names the first element which
/// plain launches leave otherwise. The result is a remark on how much was compared.
std::string launch_and_verify(const LoadedSchedule& schedule, Run& run, const StreamState& stream,
                              KeyedCalls& calls);

}  // namespace ptxbind::detail
