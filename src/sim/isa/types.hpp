// PTX's types, as values and as the C++ types that stand for them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include <fmt/core.h>

namespace ptxbind::sim {

using s8 = std::int8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;
using s64 = std::int64_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

/// Untyped bits (`b32`) go by the unsigned name, because no instruction treats the two differently.
struct Type {
  std::string name;
  unsigned bytes = 0;

  bool is_signed() const { return name.starts_with('s'); }
  bool is_integer() const { return is_signed() || name.starts_with('u'); }
  bool is_floating() const { return !is_integer() && name != "pred"; }
  bool is_pair() const { return name.ends_with("x2"); }
};

template <class T>
std::string type_name() {
  if constexpr (std::is_same_v<T, bool>) {
    return "pred";
  } else {
    const char kind = std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 's' : 'u';
    return fmt::format("{}{}", kind, 8 * sizeof(T));
  }
}

/// Calls `visit` with a value of each integer type that arithmetic has.
template <class Visit>
void for_each_integer_type(const Visit& visit) {
  std::apply([&](auto... zeros) { (visit(zeros), ...); }, std::tuple<s16, u16, s32, u32, s64, u64>{});
}

/// How a floating-point literal is stored for an operand.
enum class Literal : std::uint8_t { as_written, f32, f64, predicate };

template <class T>
inline constexpr Literal literal_of = std::is_same_v<T, float>    ? Literal::f32
                                      : std::is_same_v<T, double> ? Literal::f64
                                      : std::is_same_v<T, bool>   ? Literal::predicate
                                                                  : Literal::as_written;

inline Literal literal_for(const Type& type) {
  if (type.name == "pred") return Literal::predicate;
  return type.name == "f32" ? Literal::f32 : type.name == "f64" ? Literal::f64 : Literal::as_written;
}

}  // namespace ptxbind::sim
