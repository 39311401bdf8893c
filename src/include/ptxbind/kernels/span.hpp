// The views of device memory that the bundled kernels take. None of them keeps the memory alive.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <ptxbind/buffer.hpp>
#include <ptxbind/count.hpp>
#include <ptxbind/pointer.hpp>

namespace ptxbind::bundled {

/// Consecutive elements: a Buffer, a Slice, or `Span(device_ptr(p), count)` for another library's memory.
template <class T>
class Span {
 public:
  using element_type = T;  ///< `T`

  Span() = default;

  /// All of a Buffer or Slice.
  template <class Source>
    requires std::is_convertible_v<Source, Ptr<T>> && requires(Source source) { detail::memory_of(source); }
  Span(Source&& source)  // NOLINT(bugprone-forwarding-reference-overload): constrained above
      : Span(detail::memory_of(source).reference(), source.size()) {}

  /// Adds `const`.
  template <detail::PointsTo<T> U>
  Span(const Span<U>& other) : Span(other.reference(), other.size()) {}

  /// `size` elements of another library's memory.
  template <detail::PointsTo<T> U>
  Span(const Ptr<U>& pointer, Count size) : Span(pointer.reference(), size) {}

  std::size_t size() const { return size_; }  ///< the number of elements

  /// Where they start, for the library.
  const detail::Reference& reference() const { return reference_; }

 private:
  /// The promise tells a batch that slices of one buffer are independent.
  Span(const detail::Reference& start, std::size_t size)
      : reference_{start.address, start.owner, size * sizeof(T)}, size_(size) {}

  detail::Reference reference_;
  std::size_t size_ = 0;
};

/// @{
/// The elements' type is that of the source.
template <class T>
Span(Buffer<T>&) -> Span<T>;
template <class T>
Span(const Buffer<T>&) -> Span<const T>;
template <class T>
Span(const Slice<T>&) -> Span<T>;
template <class T>
Span(const Ptr<T>&, Count) -> Span<T>;
/// @}

template <class Source, class T>
concept SpanOf = std::is_convertible_v<Source, Span<T>>;

/// One element in device memory that stands for a whole operand.
template <class T>
struct Scalar : Span<T> {};

/// Marks a Buffer or Slice of one element as a scalar operand.
template <class Source>
auto scalar(Source&& element) {
  const Span span(element);
  return Scalar<typename decltype(span)::element_type>{span};
}

/// `count` elements of `memory` that lie `stride` bytes apart. They start at its first element, or with a
/// negative stride at its last. A stride of zero repeats the first element.
template <class T>
struct Strided {
  using element_type = T;  ///< `T`

  /// The function that takes it checks that the elements lie within the memory.
  Strided(Span<T> within, Count elements, std::int64_t bytes)
      : memory(within), count(elements), stride(bytes) {}

  /// Every element of a Buffer, Slice or Span, in order.
  template <SpanOf<T> Source>
  Strided(Source&& all)  // NOLINT(bugprone-forwarding-reference-overload): constrained above
      : memory(all), count(memory.size()), stride(sizeof(T)) {}

  /// Adds `const`.
  template <detail::PointsTo<T> U>
  Strided(const Strided<U>& other) : Strided(other.memory, other.count, other.stride) {}

  Span<T> memory;       ///< holds all the elements
  std::uint64_t count;  ///< of the elements
  std::int64_t stride;  ///< in bytes
};

/// A Strided of the memory's own element type.
template <class Source>
auto strided(Source&& memory, Count count, std::int64_t stride_bytes) {
  const Span span(memory);
  return Strided<typename decltype(span)::element_type>(span, count, stride_bytes);
}

namespace element_of {
template <class T>
T deduce(const detail::Elements<T>&);
template <class T>
T deduce(const Span<T>&);
template <class T>
T deduce(const Strided<T>&);
}  // namespace element_of

/// The type of the elements of a Buffer, a Slice or one of these views.
template <class View>
using ElementOf = std::remove_const_t<decltype(element_of::deduce(std::declval<View>()))>;

}  // namespace ptxbind::bundled
