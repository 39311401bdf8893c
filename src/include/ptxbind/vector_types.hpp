// CUDA's vector and complex types, laid out as on the device. Each also takes CUDA's own.
#pragma once

#include <cstddef>
#include <type_traits>

#include <ptxbind/half.hpp>
#include <ptxbind/value_type.hpp>

namespace ptxbind {

namespace detail {

template <class Member, class T>
concept Component = SameOnDevice<std::remove_cvref_t<Member>, T>::value;

/// Told by its members, because declaring `::float4` here could clash with the program's own.
template <class Other, class T, int N>
concept VectorOf = sizeof(Other) == N * sizeof(T) && Component<decltype(Other::x), T> &&
                   (N < 2 || Component<decltype(Other::y), T>)&&(N < 3 || Component<decltype(Other::z), T>)&&(
                       N < 4 || Component<decltype(Other::w), T>);

/// `std::complex<T>` and its like.
template <class Other, class T>
concept ComplexOf = sizeof(Other) == 2 * sizeof(T) && requires(const Other& value) {
  { value.real() } -> Component<T>;
  { value.imag() } -> Component<T>;
};

template <class T, int N>
inline constexpr std::size_t vector_alignment = N == 3               ? sizeof(T)
                                                : N * sizeof(T) > 16 ? 16
                                                                     : N * sizeof(T);

}  // namespace detail

template <class T, int N, std::size_t Alignment = detail::vector_alignment<T, N>>
struct Vector;

template <class T, std::size_t Alignment>
struct alignas(Alignment) Vector<T, 1, Alignment> {
  T x;

  Vector() = default;
  constexpr Vector(T x) : x(x) {}
  template <detail::VectorOf<T, 1> Other>
  constexpr Vector(const Other& other) : x(other.x) {}
  bool operator==(const Vector&) const = default;
};

template <class T, std::size_t Alignment>
struct alignas(Alignment) Vector<T, 2, Alignment> {
  T x, y;

  Vector() = default;
  constexpr Vector(T x, T y) : x(x), y(y) {}
  template <detail::VectorOf<T, 2> Other>
  constexpr Vector(const Other& other) : x(other.x), y(other.y) {}
  template <detail::ComplexOf<T> Other>
  constexpr Vector(const Other& other) : x(other.real()), y(other.imag()) {}
  bool operator==(const Vector&) const = default;
};

template <class T, std::size_t Alignment>
struct alignas(Alignment) Vector<T, 3, Alignment> {
  T x, y, z;

  Vector() = default;
  constexpr Vector(T x, T y, T z) : x(x), y(y), z(z) {}
  template <detail::VectorOf<T, 3> Other>
  constexpr Vector(const Other& other) : x(other.x), y(other.y), z(other.z) {}
  bool operator==(const Vector&) const = default;
};

template <class T, std::size_t Alignment>
struct alignas(Alignment) Vector<T, 4, Alignment> {
  T x, y, z, w;

  Vector() = default;
  constexpr Vector(T x, T y, T z, T w) : x(x), y(y), z(z), w(w) {}
  template <detail::VectorOf<T, 4> Other>
  constexpr Vector(const Other& other) : x(other.x), y(other.y), z(other.z), w(other.w) {}
  bool operator==(const Vector&) const = default;
};

/// `thrust::complex<T>` and `cuda::std::complex<T>`; with the alignment of `T`, `std::complex<T>`.
template <class T, std::size_t Alignment = 2 * sizeof(T)>
class Complex {
 public:
  Complex() = default;
  constexpr Complex(T real, T imaginary = {}) : parts_(real, imaginary) {}
  template <class Other>
  requires detail::ComplexOf<Other, T> || detail::VectorOf<Other, T, 2>
  constexpr Complex(const Other& other) : parts_(other) {}

  constexpr T real() const { return parts_.x; }
  constexpr T imag() const { return parts_.y; }
  bool operator==(const Complex&) const = default;

 private:
  Vector<T, 2, Alignment> parts_;
};

namespace detail {

// A less aligned twin will do in a buffer: buffers start on 256 bytes, and slices on whole elements.
template <class Host, class T, int N, std::size_t Alignment>
requires(VectorOf<Host, T, N> ||
         (N == 2 && ComplexOf<Host, T>)) struct SameOnDevice<Host, Vector<T, N, Alignment>> : std::true_type {
};

template <class Host, class T, std::size_t Alignment>
struct SameOnDevice<Host, Complex<T, Alignment>> : SameOnDevice<Host, Vector<T, 2>> {};

}  // namespace detail

#define PTXBIND_VECTORS(name, T) \
  using name##1 = Vector<T, 1>;  \
  using name##2 = Vector<T, 2>;  \
  using name##3 = Vector<T, 3>;  \
  using name##4 = Vector<T, 4>

PTXBIND_VECTORS(char, signed char);
PTXBIND_VECTORS(uchar, unsigned char);
PTXBIND_VECTORS(short, short);
PTXBIND_VECTORS(ushort, unsigned short);
PTXBIND_VECTORS(int, int);
PTXBIND_VECTORS(uint, unsigned int);
PTXBIND_VECTORS(long, long);
PTXBIND_VECTORS(ulong, unsigned long);
PTXBIND_VECTORS(longlong, long long);
PTXBIND_VECTORS(ulonglong, unsigned long long);
PTXBIND_VECTORS(float, float);
PTXBIND_VECTORS(double, double);
#undef PTXBIND_VECTORS

using half2 = Vector<half, 2>;
using bfloat162 = Vector<bfloat16, 2>;

/// As an argument of a kernel. Extents that are left out are 1.
struct dim3 {
  unsigned int x, y, z;

  constexpr dim3(unsigned int x = 1, unsigned int y = 1, unsigned int z = 1) : x(x), y(y), z(z) {}
  template <detail::VectorOf<unsigned int, 3> Other>
  constexpr dim3(const Other& other) : x(other.x), y(other.y), z(other.z) {}
  bool operator==(const dim3&) const = default;
};

template <class Host>
struct detail::SameOnDevice<Host, dim3> : SameOnDevice<Host, uint3> {};

__extension__ using int128 = __int128;
__extension__ using uint128 = unsigned __int128;

}  // namespace ptxbind
