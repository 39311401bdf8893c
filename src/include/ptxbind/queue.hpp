#pragma once

#include <cstdint>

#include <ptxbind/export.hpp>
#include <ptxbind/internals.hpp>

namespace ptxbind {

namespace detail {
class QueueState;
}

/// Where work goes: a Stream or a Batch. It does not keep that alive, and using it afterwards throws.
/// Empty, it means the legacy default stream, or the batch of an open BatchScope.
class Queue {
 public:
  constexpr Queue() = default;

 private:
  friend struct detail::Internals;

  constexpr Queue(detail::QueueState* state, std::uint64_t generation)
      : state_(state), generation_(generation) {}
  constexpr detail::QueueState* state() const { return state_; }

  detail::QueueState* state_ = nullptr;
  std::uint64_t generation_ = 0;
};

}  // namespace ptxbind
