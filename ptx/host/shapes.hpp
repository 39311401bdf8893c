// From checked arguments to a launch.
#pragma once

#include <bit>
#include <cstdint>

#include <ptxbind/kernels/span.hpp>
#include <ptxbind/launch.hpp>

#include "parameters.hpp"

namespace ptxbind::bundled {

template <class T>
Ptr<T> pointer(const Span<T>& span) {
  return Ptr<T>(span.reference());
}

template <class T>
Span<T> part(const Span<T>& span, std::size_t first, std::size_t count) {
  return {Ptr<T>({span.reference().address + first * sizeof(T), span.reference().owner}), count};
}

/// A thread for every `items` elements.
inline Launch spread(std::uint64_t elements, int items, Queue queue, int block = 256) {
  return {.grid = detail::blocks_for(elements, block * items), .block = block, .queue = queue};
}

/// How far before `span` a grid must start for its warps to write whole cache lines. On an H100, writing
/// parts of lines costs from 5% to 25%.
template <class T>
std::uint64_t lead_for(const Span<T>& span) {
  constexpr std::uint64_t cache_line = 128;
  return span.reference().address % cache_line / sizeof(T);
}

/// Calls `launch` with a value of the type that indexes this many elements. 32 bits are faster; the margin is
/// for the threads past the end.
template <class Function>
void with_index_for(std::uint64_t elements, const Function& launch) {
  if (elements < (1U << 31) - (1U << 16)) {
    launch(std::uint32_t{});
  } else {
    launch(std::uint64_t{});
  }
}

/// For `divide<Index>`: Granlund and Montgomery's method.
template <class Index>
Divisor divisor(std::uint64_t value) {
  using Wide = std::conditional_t<sizeof(Index) == 4, std::uint64_t, __uint128_t>;
  const std::uint64_t shift = std::bit_width(value - 1);
  const Wide excess = (Wide{1} << shift) - value;
  return {static_cast<std::uint64_t>((excess << (8 * sizeof(Index))) / value + 1), shift};
}

}  // namespace ptxbind::bundled
