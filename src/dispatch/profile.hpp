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

/// Launches, and times the launch if that was asked for. The stream's context must be current.
inline void launch_on(const StreamState& stream, const LoadedKernel& kernel, const Shape& shape,
                      void** arguments) {
  if (is_tracing()) [[unlikely]]
    return launch_traced(kernel, shape, stream, arguments);
  kernel.launch(shape, stream.native(), arguments);
}

/// After the host has waited for work in the current context: collects the times that are ready, and reports
/// a failure that a destructor could not.
void after_wait(Context& context);

}  // namespace ptxbind::detail
