// 16-bit floats for the host: storage and conversion, with arithmetic done as `float`.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include <ptxbind/value_type.hpp>

// CUDA's own, which a program may or may not define.
struct __half;
struct __nv_bfloat16;

namespace ptxbind {

/// An IEEE float of 16 bits, `Fraction` of them after the point. `Native` is CUDA's name for it.
template <int Fraction, class Native>
class Float16 {
 public:
  Float16() = default;

  /// Rounds to nearest, ties to even.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  constexpr Float16(Number value) : bits_(narrow(static_cast<double>(value))) {}

  /// From CUDA's own type, bit for bit.
  template <class Other>
    requires std::is_same_v<Other, Native>
  Float16(const Other& value) : bits_(0) {
    __builtin_memcpy(&bits_, static_cast<const void*>(&value), sizeof bits_);
  }

  /// The number with these bits.
  static constexpr Float16 from_bits(std::uint16_t bits) { return std::bit_cast<Float16>(bits); }
  constexpr std::uint16_t bits() const { return bits_; }  ///< as they are stored

  /// Exact.
  constexpr operator float() const {
    const int exponent = (bits_ & infinity) >> Fraction;
    const int fraction = bits_ & (one - 1);
    double magnitude =
        (exponent == 0 ? 2 * fraction : one + fraction) * power_of_two(exponent - bias - Fraction);
    if ((bits_ & infinity) == infinity) magnitude = fraction == 0 ? __builtin_inf() : __builtin_nan("");
    return static_cast<float>((bits_ & sign) != 0 ? -magnitude : magnitude);
  }

 private:
  static constexpr int sign = 0x8000;
  static constexpr int one = 1 << Fraction;
  static constexpr int infinity = sign - one;
  static constexpr int bias = infinity >> (Fraction + 1);

  static constexpr double power_of_two(int exponent) {
    return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
  }

  static constexpr std::uint16_t narrow(double value) {
    const auto wide = std::bit_cast<std::uint64_t>(value);
    const int negative = (wide >> 63) != 0 ? sign : 0;
    const std::uint64_t magnitude = wide << 1 >> 1;
    if (magnitude > std::uint64_t{0x7ff} << 52) return sign - 1;  // the NaN that CUDA makes
    const int exponent = static_cast<int>(magnitude >> 52) - 1023 + bias;
    if (exponent > 2 * bias) return static_cast<std::uint16_t>(negative | infinity);
    if (exponent < -Fraction) return static_cast<std::uint16_t>(negative);

    const int dropped = 52 - Fraction + (exponent < 1 ? 1 - exponent : 0);
    const std::uint64_t significand = (magnitude << 12 >> 12) | std::uint64_t{1} << 52;
    const std::uint64_t nearly_half = (std::uint64_t{1} << (dropped - 1)) - 1;
    const auto rounded =
        static_cast<int>((significand + nearly_half + (significand >> dropped & 1)) >> dropped);
    // The leading one, and any carry, adds to the exponent.
    return static_cast<std::uint16_t>(negative | (((exponent < 1 ? 0 : exponent - 1) << Fraction) + rounded));
  }

  std::uint16_t bits_;
};

using half = Float16<10, ::__half>;            ///< CUDA's `__half`
using bfloat16 = Float16<7, ::__nv_bfloat16>;  ///< CUDA's `__nv_bfloat16`

template <int Fraction, class Native>
struct detail::SameOnDevice<Native, Float16<Fraction, Native>> : std::true_type {};

}  // namespace ptxbind
