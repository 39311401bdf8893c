// How an analysis or a rewrite says that it does not apply.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include <fmt/core.h>

#include "ir/syntax/module.hpp"

namespace ptxbind::ir {

/// The kinds of refusal. Each has one remedy.
enum class Obstacle : std::uint8_t {
  other,
  malformed,
  debugging,
  target,
  unknown_instruction,
  special_register,
  call,
  module_variable,
  output,
  untraced_address,
  synchronization,
  stale_read,
  rounding,
  unrolling,
  machine_code,
  cooperation,
  control_flow,
  shared_element,
  overlap,
  launch_shape,
  no_shadow,
  unknown_end,
  size,
};

/// Where in a kernel something is.
struct Place {
  int line = 0;          ///< in the PTX text; 0 for no place in particular
  std::string source{};  ///< `solver.cu:12`, if it was compiled with -lineinfo
};

Place place_of(const Module& module, int line, const SourcePosition& source);

/// A precondition that does not hold.
struct Refusal {
  std::string reason;  ///< a clause for people to read: "it calls vprintf"
  Obstacle kind = Obstacle::other;
  Place place{};

  /// What the kernel's author can change; empty if nothing helps.
  std::string_view remedy() const;

  /// The reason and its place: "it calls vprintf (solver.cu:12)".
  std::string text() const;
};

/// A value, or the reason why there is none.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::move(value)) {}
  Result(Refusal refusal) : state_(std::move(refusal)) {}

  explicit operator bool() const { return std::holds_alternative<T>(state_); }
  T& operator*() & { return std::get<T>(state_); }
  const T& operator*() const& { return std::get<T>(state_); }
  T operator*() && { return std::get<T>(std::move(state_)); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

  /// Only where there is no value.
  const Refusal& refusal() const { return std::get<Refusal>(state_); }

  /// The refusal's text; empty where there is a value.
  std::string reason() const { return *this ? std::string() : refusal().text(); }

 private:
  std::variant<T, Refusal> state_;
};

/// Inside a pass: gives up, as far as the nearest `attempt`.
template <class... Args>
[[noreturn]] void refuse(Obstacle kind, Place place, fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal{fmt::format(format, std::forward<Args>(args)...), kind, std::move(place)};
}

template <class Pass>
auto attempt(const Pass& pass) -> Result<decltype(pass())> {
  try {
    return pass();
  } catch (Refusal& refusal) {
    return std::move(refusal);
  }
}

}  // namespace ptxbind::ir
