// How an analysis or a rewrite says that it does not apply.
#pragma once

#include <string>
#include <utility>
#include <variant>

#include <fmt/core.h>

namespace ptxbind::ir {

/// A precondition that does not hold. The reason is a clause for people to read: "it calls vprintf (line
/// 52)".
struct Refusal {
  std::string reason;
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

  /// Empty where there is a value.
  std::string reason() const { return *this ? std::string() : std::get<Refusal>(state_).reason; }

 private:
  std::variant<T, Refusal> state_;
};

/// Inside a pass: gives up, as far as the nearest `attempt`.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal{fmt::format(format, std::forward<Args>(args)...)};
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
