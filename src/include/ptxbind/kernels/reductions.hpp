// Sums and extremes. Each function overwrites the one element of its first argument, without waiting for it.
// Equal inputs give equal bits, whatever their strides and alignment.
#pragma once

#include <cstdint>
#include <type_traits>

#include <ptxbind/export.hpp>
#include <ptxbind/kernels/sequence.hpp>
#include <ptxbind/queue.hpp>

namespace ptxbind::bundled {
namespace untyped {

enum class Goal { smallest, largest, largest_magnitude };
enum class Answer : bool { value, position };

struct Extreme {
  Goal goal;
  Answer answer;
  Element element;
  bool is_signed_integer;
  Nans nans;
};

PTXBIND_API void sum(Element element, Nans nans, const Sequence& result, const Sequence& x, Queue queue);
PTXBIND_API void find_extreme(const Extreme& extreme, const Sequence& result, const Sequence& x, Queue queue);

template <Goal goal, Answer answer, class T, class Result>
void find(Nans nans, const Span<Result>& result, const Strided<const T>& x, Queue queue) {
  static_assert(std::is_arithmetic_v<T>, "an extreme is of integers, float or double");
  static_assert(goal != Goal::largest_magnitude || std::is_floating_point_v<T>,
                "the largest magnitude is of float or double");
  find_extreme({goal, answer, element<T>(), std::is_integral_v<T> && std::is_signed_v<T>, nans},
               Strided<Result>(result), x, queue);
}

}  // namespace untyped

/// The sum of integers (which wrap), float, double or their std::complex. It is zero if `x` is empty.
template <Nans nans = Nans::propagate, class Result, class T = ElementOf<Result>>
void sum(Result&& result, const Strided<const ElementOf<Result>>& x, Queue queue = {}) {
  untyped::sum(untyped::element<T>(), nans, Strided<T>(Span<T>(result)), x, queue);
}

/// The smallest element. For all extremes, -0 is less than +0 and an empty `x` is an error.
template <Nans nans = Nans::propagate, class Result, class T = ElementOf<Result>>
void min(Result&& result, const Strided<const ElementOf<Result>>& x, Queue queue = {}) {
  untyped::find<untyped::Goal::smallest, untyped::Answer::value, T>(nans, Span<T>(result), x, queue);
}

/// The largest element.
template <Nans nans = Nans::propagate, class Result, class T = ElementOf<Result>>
void max(Result&& result, const Strided<const ElementOf<Result>>& x, Queue queue = {}) {
  untyped::find<untyped::Goal::largest, untyped::Answer::value, T>(nans, Span<T>(result), x, queue);
}

/// The largest absolute value of floats or doubles.
template <Nans nans = Nans::propagate, class Result, class T = ElementOf<Result>>
void max_magnitude(Result&& result, const Strided<const ElementOf<Result>>& x, Queue queue = {}) {
  untyped::find<untyped::Goal::largest_magnitude, untyped::Answer::value, T>(nans, Span<T>(result), x, queue);
}

/// The index of the first element that min() would give. It is -1 if every element is a NaN that is skipped.
template <Nans nans = Nans::propagate, class X, class T = ElementOf<X>>
void argmin(const Span<std::int64_t>& position, const X& x, Queue queue = {}) {
  untyped::find<untyped::Goal::smallest, untyped::Answer::position, T>(nans, position, x, queue);
}

/// The same for max().
template <Nans nans = Nans::propagate, class X, class T = ElementOf<X>>
void argmax(const Span<std::int64_t>& position, const X& x, Queue queue = {}) {
  untyped::find<untyped::Goal::largest, untyped::Answer::position, T>(nans, position, x, queue);
}

/// The same for max_magnitude().
template <Nans nans = Nans::propagate, class X, class T = ElementOf<X>>
void argmax_magnitude(const Span<std::int64_t>& position, const X& x, Queue queue = {}) {
  untyped::find<untyped::Goal::largest_magnitude, untyped::Answer::position, T>(nans, position, x, queue);
}

}  // namespace ptxbind::bundled
