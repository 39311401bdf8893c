#pragma once

#include <ptxbind/export.hpp>

namespace ptxbind {

namespace detail {
class QueueState;
}

/// Where work goes: a Stream or a Batch. Refers to it and does not keep it alive.
/// Empty, it means the legacy default stream, or the batch of an open BatchScope.
class Queue {
 public:
  constexpr Queue() = default;
  constexpr explicit Queue(detail::QueueState* state) : state_(state) {}

  constexpr detail::QueueState* state() const { return state_; }

 private:
  detail::QueueState* state_ = nullptr;
};

}  // namespace ptxbind
