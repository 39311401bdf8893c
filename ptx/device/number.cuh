// Real and complex numbers as one template. Every rounding is spelled out, so that no compiler changes it.
#pragma once

#include <cstdint>
#include <type_traits>

template <class Real>
__device__ Real multiply_add(Real x, Real y, Real z) {
  if constexpr (std::is_integral_v<Real>) {
    return x * y + z;
  } else {
    return fma(x, y, z);
  }
}

/// One part for a real number, two for a complex one. Integers are unsigned: they wrap as signed ones do.
template <class Real, int parts>
struct Number {
  Real part[parts];

  template <class Stored>
  __device__ static Number load(const Stored* from) {
    Number number;
    for (int i = 0; i < parts; ++i) number.part[i] = from[i];
    return number;
  }

  template <class Stored>
  __device__ void store(Stored* to) const {
    for (int i = 0; i < parts; ++i) to[i] = static_cast<Stored>(part[i]);
  }

  __device__ bool is_nan() const { return part[0] != part[0] || part[parts - 1] != part[parts - 1]; }

  template <class Other>
  __device__ void add(const Number<Other, parts>& other) {
    for (int i = 0; i < parts; ++i) part[i] += other.part[i];
  }

  template <bool skip_nans>
  __device__ void add_product(const Number& x, const Number& y) {
    if (skip_nans && (x.is_nan() || y.is_nan())) return;
    part[0] = multiply_add(x.part[0], y.part[0], part[0]);
    if constexpr (parts == 2) {
      part[0] = multiply_add(-x.part[1], y.part[1], part[0]);
      part[1] = multiply_add(x.part[1], y.part[0], multiply_add(x.part[0], y.part[1], part[1]));
    }
  }
};

/// What a stored number is multiplied as. Narrow integers would be promoted to `int`, and overflow.
template <class Real, int parts>
using Factor = Number<std::conditional_t<(sizeof(Real) < 4), std::uint32_t, Real>, parts>;

/// Calls `X(Real, parts, skip_nans)` for each kind of element.
#define FOR_EACH_ELEMENT_TYPE(X) \
  X(std::uint8_t, 1, false);     \
  X(std::uint16_t, 1, false);    \
  X(std::uint32_t, 1, false);    \
  X(std::uint64_t, 1, false);    \
  X(float, 1, false);            \
  X(float, 1, true);             \
  X(float, 2, false);            \
  X(float, 2, true);             \
  X(double, 1, false);           \
  X(double, 1, true);            \
  X(double, 2, false);           \
  X(double, 2, true)
