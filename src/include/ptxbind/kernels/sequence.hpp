// What the sums and the other reductions have in common.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <ptxbind/count.hpp>
#include <ptxbind/kernels/span.hpp>

namespace ptxbind::bundled {

/// What becomes of a number that is NaN in any part, and of a product with one.
enum class Nans : bool { propagate, skip };

/// The form of the functions that the library exports.
namespace untyped {

enum class Element { int8, int16, int32, int64, float32, float64, complex64, complex128 };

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
                  "a sum takes integers, float, double, std::complex<float> and std::complex<double>");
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

}  // namespace untyped
}  // namespace ptxbind::bundled
