// PTXBIND_SYNC and PTXBIND_PROFILE: timing each launch between two events.
#pragma once

#include "dispatch/context.hpp"

namespace ptxbind::detail {

class LoadedKernel;
class StreamState;
struct Shape;

bool read_tracing_settings();

inline bool is_tracing() {
  static const bool tracing = read_tracing_settings();
  return tracing;
}

/// The stream's context must be current.
void launch_traced(const LoadedKernel& kernel, const Shape& shape, const StreamState& stream,
                   void** arguments);

/// After the host has waited for work in the current context: collects the times that are ready, and reports
/// a failure that a destructor could not.
void after_wait(Context& context);

}  // namespace ptxbind::detail
