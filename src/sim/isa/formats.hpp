// Floating-point formats narrower than double, which holds each of their values exactly.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "sim/isa/types.hpp"
#include "sim/machine/lanes.hpp"

namespace ptxbind::sim {

/// In the order of `rn`, `rz`, `rm` and `rp`.
enum class Rounding : std::uint8_t { nearest_even, toward_zero, down, up };

struct Format {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;

  constexpr u32 sign() const { return u32{1} << (exponent_bits + fraction_bits); }
  constexpr u32 nan() const { return sign() - 1; }
  constexpr u32 smallest_normal() const { return u32{1} << fraction_bits; }
  constexpr u32 largest() const { return has_infinity ? sign() - smallest_normal() - 1 : nan() - 1; }
  constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
};

inline constexpr Format f32_format{8, 23};
inline constexpr Format tf32_format{8, 10};
inline constexpr Format f16_format{5, 10};
inline constexpr Format bf16_format{8, 7};
inline constexpr Format e5m2_format{5, 2};
inline constexpr Format e4m3_format{4, 3, false};

double widen(const Format& format, u32 bits);
u32 narrow(const Format& format, double value, Rounding rounding = Rounding::nearest_even);

/// As `narrow`, for `.ftz`: a value that is subnormal before the format's range cuts
/// its precision gives zero.
u32 narrow_flushing(const Format& format, double value, Rounding rounding = Rounding::nearest_even);

/// `a + b`, with the last bit set if it is inexact. Narrowing that rounds as the exact sum would.
double sum_rounded_to_odd(double a, double b);

/// A GPU's single-precision arithmetic gives one NaN only.
inline float canonical(float value) { return std::isnan(value) ? from_bits<float>(f32_format.nan()) : value; }

/// Stands in for std::signbit, which g++ 12 crashes on when it vectorises.
template <class T>
bool has_sign(T value) {
  return (to_bits(value) & to_bits(-T{0})) != 0;
}

/// The NaN of an invalid operation in double precision.
inline double invalid_double() { return from_bits<double>(0xfff8'0000'0000'0000); }

inline double quieted(double value) {
  return std::isnan(value) ? from_bits<double>(to_bits(value) | u64{1} << 51) : value;
}

template <class T>
T zero_with_sign_of(T value) {
  return from_bits<T>(to_bits(value) & to_bits(-T{0}));
}

template <class T>
T flush_subnormal(T value) {
  return std::abs(value) < std::numeric_limits<T>::min() ? zero_with_sign_of(value) : value;
}

/// `.sat`: into [+0, 1], and NaN to +0.
template <class T>
T saturate_unit(T value) {
  return value > 0 ? std::min(value, T{1}) : T{0};
}

/// PTX's `min` and `max` prefer a number to a NaN, and order -0 below +0.
template <class T>
T minimum(T a, T b) {
  return std::isnan(a) || b < a || (b == a && has_sign(b)) ? b : a;
}

template <class T>
T maximum(T a, T b) {
  return std::isnan(a) || b > a || (b == a && !has_sign(b)) ? b : a;
}

}  // namespace ptxbind::sim
