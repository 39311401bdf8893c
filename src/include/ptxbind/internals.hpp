#pragma once

#include <utility>

namespace ptxbind::detail {

/// The library's own way into its public classes, which name it as a friend.
struct Internals {
  template <class T, class... Args>
  static constexpr T make(Args&&... args) {
    return T(std::forward<Args>(args)...);
  }

  template <class T>
  static constexpr decltype(auto) state(const T& object) {
    return object.state();
  }

  template <class T>
  static constexpr auto generation(const T& queue) {
    return queue.generation_;
  }

  template <class T>
  static auto index(const T& kernel) {
    return kernel.index_;
  }

  template <class T>
  static const auto& memory(const T& elements) {
    return elements.memory_;
  }
};

}  // namespace ptxbind::detail
