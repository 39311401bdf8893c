// What people use in place of the bundled kernels. All of it runs on the legacy default stream.
#pragma once

#include <cstddef>
#include <cstdint>

#include <ptxbind/kernels/operation.hpp>
#include <ptxbind/launch.hpp>

namespace ptxbind::bench::peers {

void cub_madd2(float* dst, float a, const float* x, float b, const float* y, std::size_t count);

/// For add, div, pow and gt: the other operations cost what one of these does. `scalar` stands in for the
/// operand that is null.
template <class T>
void cub_binary(bundled::Operation operation, T* dst, const T* left, const T* right, T scalar,
                std::size_t count);

/// cudaMemcpy2D for one layer, else cudaMemcpy3D.
void memcpy_corner(float* dst, Dim3 size, const float* padded, Dim3 padded_size);

template <class T>
void cublas_dot(T* result, const T* x, const T* y, std::size_t count);

template <class T>
T thrust_inner_product(const T* x, const T* y, std::size_t count);

/// cub::DeviceReduce, with its working memory kept from call to call.
template <class T>
struct CubReduce {
  static void sum(T* result, const T* x, int count);
  static void max(T* result, const T* x, int count);
  static void max_magnitude(T* result, const T* x, int count);
  static void argmax(std::int64_t* position, T* value, const T* x, int count);
};

}  // namespace ptxbind::bench::peers
