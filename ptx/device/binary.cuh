// The kernel of every binary operation. Its instances are in three modules, so that a program waits for the
// driver to compile only those that it uses.
#pragma once

#include <cstdint>

#include <ptxbind/kernels/operation.hpp>

#include "elementwise.cuh"
#include "parameters.hpp"

using namespace ptxbind::bundled;

template <Operation operation, class T>
__device__ T apply(T left, T right) {
  if constexpr (operation == Operation::add) return left + right;
  if constexpr (operation == Operation::sub) return left - right;
  if constexpr (operation == Operation::mul) return left * right;
  if constexpr (operation == Operation::div) return left / right;
  if constexpr (operation == Operation::pow) return pow(left, right);
  if constexpr (operation == Operation::gt) return left > right;
  if constexpr (operation == Operation::gte) return left >= right;
  if constexpr (operation == Operation::lt) return left < right;
  if constexpr (operation == Operation::lte) return left <= right;
  if constexpr (operation == Operation::eq) return left == right;
  if constexpr (operation == Operation::ne) return left != right;
}

/// `dst` may be a vector operand. It may hold a scalar one only in a launch of one thread.
template <Operation operation, class T, Form form, int items>
__global__ void binary(T* dst, const T* left, const T* right, BinaryJob job) {
  constexpr bool left_varies = form == Form::vector_vector || form == Form::vector_scalar;
  constexpr bool right_varies = form == Form::vector_vector || form == Form::scalar_vector;
  struct Pair {
    T left, right;
  };
  const Pair scalars{left_varies || left == nullptr ? static_cast<T>(job.left) : *left,
                     right_varies || right == nullptr ? static_cast<T>(job.right) : *right};

  const auto read = [&](std::uint64_t i) {
    return Pair{left_varies ? left[i] : 0, right_varies ? right[i] : 0};
  };
  const auto write = [&](std::uint64_t i, Pair pair) {
    dst[i] =
        apply<operation>(left_varies ? pair.left : scalars.left, right_varies ? pair.right : scalars.right);
  };
  for_each_element<items>(job.count, read, write, job.lead);
}

#define INSTANTIATE_ONE(operation, T, form, items)                                                    \
  template __global__ void binary<Operation::operation, T, Form::form, items>(T*, const T*, const T*, \
                                                                              BinaryJob)

#define INSTANTIATE_FORMS(operation, T)                                                 \
  INSTANTIATE_ONE(operation, T, vector_vector, (binary_items<T, Form::vector_vector>)); \
  INSTANTIATE_ONE(operation, T, vector_scalar, (binary_items<T, Form::vector_scalar>)); \
  INSTANTIATE_ONE(operation, T, scalar_vector, (binary_items<T, Form::scalar_vector>)); \
  INSTANTIATE_ONE(operation, T, scalar_scalar, 1)

#define INSTANTIATE(operation)         \
  INSTANTIATE_FORMS(operation, float); \
  INSTANTIATE_FORMS(operation, double)
