// Kernels on fields: arrays of floats over a 3-D grid, in which x runs fastest.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <ptxbind/export.hpp>
#include <ptxbind/kernels/span.hpp>
#include <ptxbind/launch.hpp>
#include <ptxbind/queue.hpp>

namespace ptxbind::bundled {

/// dst = a*x + b*y, with b*y rounded and the rest fused. `dst` may be `x` or `y`.
PTXBIND_API void madd2(Span<float> dst, float a, Span<const float> x, float b, Span<const float> y,
                       Queue queue = {});

/// Copies the corner of `padded` that starts at its first element into `dst`.
PTXBIND_API void copyunpad(Span<float> dst, Dim3 size, Span<const float> padded, Dim3 padded_size,
                           Queue queue = {});

/// Copies `src` into that corner of `padded`, and leaves the padding as it is.
PTXBIND_API void copypad(Span<float> padded, Dim3 padded_size, Span<const float> src, Dim3 size,
                         Queue queue = {});

/// A value for each axis, or the components of a field.
template <class T>
struct Xyz {
  /// @{
  /// The three values.
  T x{}, y{}, z{};
  /// @}
};

/// Where the stiffness between two regions stands in its table.
constexpr std::size_t stiffness_index(std::uint8_t one, std::uint8_t other) {
  const std::size_t high = std::max(one, other);
  return high * (high + 1) / 2 + std::min(one, other);
}

/// The size of that table, for 256 regions.
constexpr std::size_t stiffness_entries = stiffness_index(255, 255) + 1;

/// The grid and the material of an exchange field.
struct Exchange {
  Dim3 size{};                         ///< cells on each axis
  Xyz<bool> periodic{};                ///< an open edge is clamped
  Xyz<float> weight{1, 1, 1};          ///< usually 2 / cell_size^2
  float jz = 1;                        ///< scales the weight along z
  Span<const float> stiffness{};       ///< `stiffness_entries` values
  Span<const std::uint8_t> regions{};  ///< one for each cell
  Span<const float> saturation{};      ///< one for each cell, or none for all ones
  float saturation_factor = 1;         ///< multiplies `saturation`
};

/// For each cell, adds to `b` the sum over its six neighbours of weight * stiffness * (neighbour's m - own
/// m), divided by its saturation. A cell whose m is zero is empty: it neither feels nor exerts a field. One
/// whose saturation is zero feels none.
PTXBIND_API void addexchange(const Xyz<Span<float>>& b, const Xyz<Span<const float>>& m,
                             const Exchange& exchange, Queue queue = {});

}  // namespace ptxbind::bundled
