#pragma once

#include <cstdint>
#include <type_traits>

#include <ptxbind/export.hpp>

namespace ptxbind {

/// Any built-in integer of up to 64 bits but `bool`.
template <class T>
concept Integer = std::is_integral_v<T> && !std::is_same_v<std::remove_cv_t<T>, bool> && sizeof(T) <= 8;

namespace detail {
[[noreturn]] PTXBIND_API void fail_negative(std::int64_t value);
}

/// A size or an extent, from any integer type. A negative value throws.
class Count {
 public:
  /// Throws if the value is negative.
  template <Integer I>
  constexpr Count(I value) : value_(static_cast<std::make_unsigned_t<I>>(value)) {
    if constexpr (std::is_signed_v<I>) {
      if (value < 0) detail::fail_negative(value);
    }
  }

  /// From an enumerator that converts to an integer.
  template <class Enum>
    requires(std::is_enum_v<Enum> && std::is_convertible_v<Enum, int>)
  constexpr Count(Enum value) : Count(+value) {}

  constexpr operator std::uint64_t() const { return value_; }  ///< the value

 private:
  std::uint64_t value_;
};

}  // namespace ptxbind
