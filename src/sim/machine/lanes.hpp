// A warp's 32 lanes. Every register is 64 bits wide; a reader takes the low bits that its type needs.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

namespace ptxbind::sim {

inline constexpr int warp_size = 32;

using Bits = std::uint64_t;
using Lanes = std::array<Bits, warp_size>;
using Mask = std::uint32_t;

inline constexpr Mask all_lanes = ~Mask{0};

constexpr Mask lane_bit(int lane) { return Mask{1} << lane; }
constexpr int first_lane(Mask mask) { return std::countr_zero(mask); }

/// The lanes of a mask, lowest first: `for (const int lane : LanesOf{mask})`.
struct LanesOf {
  Mask rest;

  LanesOf begin() const { return *this; }
  static LanesOf end() { return {0}; }
  int operator*() const { return first_lane(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const LanesOf&) const = default;
};

/// The lanes in which a predicate register is true.
inline Mask true_lanes(const Lanes& predicate) {
  Mask mask = 0;
#pragma GCC unroll 32
  for (int lane = 0; lane < warp_size; ++lane) mask |= static_cast<Mask>(predicate[lane] & 1) << lane;
  return mask;
}

template <class T>
T from_bits(Bits bits) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<double>(bits);
  } else if constexpr (std::is_same_v<T, bool>) {
    return (bits & 1) != 0;
  } else {
    return static_cast<T>(bits);
  }
}

/// Signed integers are extended, as PTX asks when a register is wider than the instruction's type.
template <class T>
Bits to_bits(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<std::uint32_t>(value);
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<Bits>(value);
  } else {
    return static_cast<Bits>(value);
  }
}

constexpr std::uint64_t align_up(std::uint64_t value, std::uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

}  // namespace ptxbind::sim
