// Sums of products of 8- to 64-bit integers (which wrap), float, double and their std::complex (which are not
// conjugated).
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <ptxbind/count.hpp>
#include <ptxbind/export.hpp>
#include <ptxbind/kernels/span.hpp>
#include <ptxbind/queue.hpp>

namespace ptxbind::bundled {

/// What becomes of a pair in which either number, or either part of one, is NaN.
enum class Nans : bool { propagate, skip };

/// The form of these functions that the library exports.
namespace untyped {

enum class Element { int8, int16, int32, int64, float32, float64, complex64, complex128 };
enum class Result : bool { overwrite, add };

template <class T>
constexpr Element element() {
  if constexpr (Integer<T>) {
    return sizeof(T) == 1   ? Element::int8
           : sizeof(T) == 2 ? Element::int16
           : sizeof(T) == 4 ? Element::int32
                            : Element::int64;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? Element::float32 : Element::float64;
  } else {
    static_assert(std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>,
                  "mulsum takes integers, float, double, std::complex<float> and std::complex<double>");
    return sizeof(T) == 8 ? Element::complex64 : Element::complex128;
  }
}

/// A Strided of any type.
struct Sequence {
  template <class T>
  Sequence(const Strided<T>& view)
      : memory(view.memory.reference()),
        memory_size(view.memory.size()),
        count(view.count),
        stride(view.stride) {}

  detail::Reference memory;
  std::size_t memory_size;
  std::uint64_t count;
  std::int64_t stride;
};

PTXBIND_API void mulsum(Element element, Nans nans, Result result, const Sequence& z, const Sequence& x,
                        const Sequence& y, Queue queue);

}  // namespace untyped

/// Overwrites the one element of `result` with the sum of x*y, without waiting for it. Equal inputs give
/// equal bits, whatever their strides and alignment.
template <Nans nans = Nans::propagate, class Result, class T = ElementOf<Result>>
void mulsum(Result&& result, const Strided<const ElementOf<Result>>& x,
            const Strided<const ElementOf<Result>>& y, Queue queue = {}) {
  untyped::mulsum(untyped::element<T>(), nans, untyped::Result::overwrite,
                  Strided<T>(Span<T>(result), x.count, 0), x, y, queue);
}

/// z += x*y for each element. If the stride of `z` is zero, its first element gains the whole sum.
template <Nans nans = Nans::propagate, class Z, class T = ElementOf<Z>>
void mulsum_add(Z&& z, const Strided<const ElementOf<Z>>& x, const Strided<const ElementOf<Z>>& y,
                Queue queue = {}) {
  untyped::mulsum(untyped::element<T>(), nans, untyped::Result::add, Strided<T>(z), x, y, queue);
}

}  // namespace ptxbind::bundled
