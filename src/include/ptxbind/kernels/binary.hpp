// Element-wise operations on two operands of float or double.
#pragma once

#include <type_traits>

#include <ptxbind/export.hpp>
#include <ptxbind/kernels/operation.hpp>
#include <ptxbind/kernels/span.hpp>
#include <ptxbind/queue.hpp>

namespace ptxbind::bundled {

/// Whether an operand of this type stands for every element.
template <class T>
inline constexpr bool is_scalar_operand = std::is_arithmetic_v<T>;

/// True for what scalar() gives.
template <class T>
inline constexpr bool is_scalar_operand<Scalar<T>> = true;

/// A vector, a `scalar(..)` in device memory, or a number.
template <class T>
struct Operand {
  /// Where its elements come from.
  enum class Kind { vector, device_scalar, host_scalar };

  /// A number on the host.
  Operand(T number) : kind(Kind::host_scalar), value(number) {}

  /// A vector, or what scalar() gives.
  template <SpanOf<const T> Source>
  Operand(Source&& source)  // NOLINT(bugprone-forwarding-reference-overload): constrained above
      : kind(is_scalar_operand<std::remove_cvref_t<Source>> ? Kind::device_scalar : Kind::vector),
        memory(source) {}

  Kind kind;             ///< which of the three it is
  Span<const T> memory;  ///< unless it is a number on the host
  T value = 0;           ///< if it is a number on the host
};

/// dst = left `operation` right. `dst` may be a vector operand, and may hold a scalar one, which is then read
/// before anything is written. Two scalars give one element.
PTXBIND_API void binary(Operation operation, Span<float> dst, const Operand<float>& left,
                        const Operand<float>& right, Queue queue = {});

/// The same for doubles.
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
