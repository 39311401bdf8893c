#pragma once

#include <deque>

#include "dispatch/stream_state.hpp"

namespace ptxbind::detail {

/// Keeps the host a few runs ahead of the GPU, and no more. A host that never waits would otherwise queue a
/// thousand long runs before their kernels are compiled, and as many again before any time is known.
class Pacer {
 public:
  /// Call it before each run. It never throws.
  void keep_pace(const StreamState& stream);

 private:
  std::deque<OwnedEvent> marks_;
  bool has_given_up_ = false;
};

}  // namespace ptxbind::detail
