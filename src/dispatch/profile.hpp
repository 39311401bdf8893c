// PTXBIND_SYNC and PTXBIND_PROFILE: timing each launch between two events.
#pragma once

#include "dispatch/loaded_kernel.hpp"
#include "dispatch/stream_state.hpp"

namespace ptxbind::detail {

bool read_tracing_settings();

inline bool is_tracing() {
  static const bool tracing = read_tracing_settings();
  return tracing;
}

void launch_traced(const LoadedKernel& kernel, const Shape& shape, const StreamState& stream,
                   void** arguments);

/// Has the table printed even if the process ends without its exit handlers.
void report_after_exit();

/// Takes in the times of the launches that have finished. The context must be current.
void collect_times(Context& context);

}  // namespace ptxbind::detail
