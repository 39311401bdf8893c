// Element-wise operations on two operands of float or double.
#pragma once

#include <type_traits>

#include <ptxbind/export.hpp>
#include <ptxbind/kernels/operation.hpp>
#include <ptxbind/kernels/span.hpp>
#include <ptxbind/queue.hpp>

namespace ptxbind::bundled {

template <class T>
inline constexpr bool is_scalar_operand = std::is_arithmetic_v<T>;
template <class T>
inline constexpr bool is_scalar_operand<Scalar<T>> = true;

/// A vector, a `scalar(..)` in device memory, or a number.
template <class T>
struct Operand {
  enum class Kind { vector, device_scalar, host_scalar };

  Operand(T number) : kind(Kind::host_scalar), value(number) {}

  template <SpanOf<const T> Source>
  Operand(Source&& source)  // NOLINT(bugprone-forwarding-reference-overload): constrained above
      : kind(is_scalar_operand<std::remove_cvref_t<Source>> ? Kind::device_scalar : Kind::vector),
        memory(source) {}

  Kind kind;
  Span<const T> memory;
  T value = 0;
};

/// dst = left `operation` right. `dst` may be a vector operand, and may hold a scalar one, which is then read
/// before anything is written. Two scalars give one element.
PTXBIND_API void binary(Operation operation, Span<float> dst, const Operand<float>& left,
                        const Operand<float>& right, Queue queue = {});
PTXBIND_API void binary(Operation operation, Span<double> dst, const Operand<double>& left,
                        const Operand<double>& right, Queue queue = {});

/// Overwrites `left`, unless that is a scalar and `right` a vector: then it overwrites `right`.
template <class Left, class Right>
void binary_in_place(Operation operation, Left&& left, Right&& right, Queue queue = {}) {
  if constexpr (is_scalar_operand<std::remove_cvref_t<Left>> &&
                !is_scalar_operand<std::remove_cvref_t<Right>>) {
    binary(operation, right, left, right, queue);
  } else {
    binary(operation, left, left, right, queue);
  }
}

}  // namespace ptxbind::bundled
