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

template <class Other, class T, int N>
concept FitsY = N <= 1 || Component<decltype(Other::y), T>;
template <class Other, class T, int N>
concept FitsZ = N <= 2 || Component<decltype(Other::z), T>;
template <class Other, class T, int N>
concept FitsW = N <= 3 || Component<decltype(Other::w), T>;

/// Told by its members, because declaring `::float4` here could clash with the program's own.
template <class Other, class T, int N>
concept VectorOf = sizeof(Other) == N * sizeof(T) && Component<decltype(Other::x), T> && FitsY<Other, T, N> &&
                   FitsZ<Other, T, N> && FitsW<Other, T, N>;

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

/// `N` numbers, laid out as CUDA's vectors are. Their aliases have CUDA's names, from `char1` to `double4`.
template <class T, int N, std::size_t Alignment = detail::vector_alignment<T, N>>
struct Vector;

/// A vector of one.
template <class T, std::size_t Alignment>
struct alignas(Alignment) Vector<T, 1, Alignment> {
  T x;  ///< the component

  Vector() = default;

  /// @{
  /// From its component, or from CUDA's own vector.
  constexpr Vector(T x) : x(x) {}
  template <detail::VectorOf<T, 1> Other>
  constexpr Vector(const Other& other) : x(other.x) {}
  /// @}

  bool operator==(const Vector&) const = default;
};

/// A vector of two.
template <class T, std::size_t Alignment>
struct alignas(Alignment) Vector<T, 2, Alignment> {
  /// @{
  /// The components.
  T x, y;
  /// @}

  Vector() = default;

  /// @{
  /// From its components, from CUDA's own vector, or from a complex number.
  constexpr Vector(T x, T y) : x(x), y(y) {}
  template <detail::VectorOf<T, 2> Other>
  constexpr Vector(const Other& other) : x(other.x), y(other.y) {}
  template <detail::ComplexOf<T> Other>
  constexpr Vector(const Other& other) : x(other.real()), y(other.imag()) {}
  /// @}

  bool operator==(const Vector&) const = default;
};

/// A vector of three.
template <class T, std::size_t Alignment>
struct alignas(Alignment) Vector<T, 3, Alignment> {
  /// @{
  /// The components.
  T x, y, z;
  /// @}

  Vector() = default;

  /// @{
  /// From its components, or from CUDA's own vector.
  constexpr Vector(T x, T y, T z) : x(x), y(y), z(z) {}
  template <detail::VectorOf<T, 3> Other>
  constexpr Vector(const Other& other) : x(other.x), y(other.y), z(other.z) {}
  /// @}

  bool operator==(const Vector&) const = default;
};

/// A vector of four.
template <class T, std::size_t Alignment>
struct alignas(Alignment) Vector<T, 4, Alignment> {
  /// @{
  /// The components.
  T x, y, z, w;
  /// @}

  Vector() = default;

  /// @{
  /// From its components, or from CUDA's own vector.
  constexpr Vector(T x, T y, T z, T w) : x(x), y(y), z(z), w(w) {}
  template <detail::VectorOf<T, 4> Other>
  constexpr Vector(const Other& other) : x(other.x), y(other.y), z(other.z), w(other.w) {}
  /// @}

  bool operator==(const Vector&) const = default;
};

/// `thrust::complex<T>` and `cuda::std::complex<T>`; with the alignment of `T`, `std::complex<T>`.
template <class T, std::size_t Alignment = 2 * sizeof(T)>
class Complex {
 public:
  Complex() = default;

  /// From its parts.
  constexpr Complex(T real, T imaginary = {}) : parts_(real, imaginary) {}

  /// From any complex type with the same parts, or a vector of two.
  template <class Other>
    requires detail::ComplexOf<Other, T> || detail::VectorOf<Other, T, 2>
  constexpr Complex(const Other& other) : parts_(other) {}

  constexpr T real() const { return parts_.x; }  ///< the real part
  constexpr T imag() const { return parts_.y; }  ///< the imaginary part
  bool operator==(const Complex&) const = default;

 private:
  Vector<T, 2, Alignment> parts_;
};

namespace detail {

// A less aligned twin will do in a buffer: buffers start on 256 bytes, and slices on whole elements.
template <class Host, class T, int N, std::size_t Alignment>
  requires(VectorOf<Host, T, N> || (N == 2 && ComplexOf<Host, T>))
struct SameOnDevice<Host, Vector<T, N, Alignment>> : std::true_type {};

template <class Host, class T, std::size_t Alignment>
struct SameOnDevice<Host, Complex<T, Alignment>> : SameOnDevice<Host, Vector<T, 2>> {};

}  // namespace detail

/// @cond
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
/// @endcond

using half2 = Vector<half, 2>;          ///< CUDA's `__half2`
using bfloat162 = Vector<bfloat16, 2>;  ///< CUDA's `__nv_bfloat162`

/// As an argument of a kernel. Extents that are left out are 1.
struct dim3 {
  /// @{
  /// The extents.
  unsigned int x, y, z;
  /// @}

  /// @{
  /// From its extents, or from CUDA's own `dim3` or `uint3`.
  constexpr dim3(unsigned int x = 1, unsigned int y = 1, unsigned int z = 1) : x(x), y(y), z(z) {}
  template <detail::VectorOf<unsigned int, 3> Other>
  constexpr dim3(const Other& other) : x(other.x), y(other.y), z(other.z) {}
  /// @}

  bool operator==(const dim3&) const = default;
};

template <class Host>
struct detail::SameOnDevice<Host, dim3> : SameOnDevice<Host, uint3> {};

__extension__ using int128 = __int128;            ///< for `__int128` parameters
__extension__ using uint128 = unsigned __int128;  ///< for `unsigned __int128` parameters

}  // namespace ptxbind
