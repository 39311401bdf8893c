#pragma once

#include "dispatch/loaded_kernel.hpp"
#include "dispatch/profile.hpp"
#include "dispatch/stream_state.hpp"

namespace ptxbind::detail {

/// Launches, and times the launch if that was asked for. The stream's context must be current.
inline void launch_on(const StreamState& stream, const LoadedKernel& kernel, const Shape& shape,
                      void** arguments) {
  if (is_tracing()) [[unlikely]] {
    launch_traced(kernel, shape, stream, arguments);
  } else {
    kernel.launch(shape, stream.native(), arguments);
  }
  stream.activity().lull.end();
}

}  // namespace ptxbind::detail
