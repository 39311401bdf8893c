#include <complex>
#include <cstdint>
#include <stdexcept>
#include <string>

#include <cublas_v2.h>
#include <thrust/execution_policy.h>
#include <thrust/inner_product.h>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_transform.cuh>

#include "kernels_peers.hpp"

namespace ptxbind::bench::peers {
namespace {

void check(int status, const char* call) {
  if (status != 0)
    throw std::runtime_error(std::string(call) + " failed with status " + std::to_string(status));
}

template <class Inputs, class T, class Function>
void transform(Inputs inputs, T* dst, std::size_t count, Function function) {
  check(cub::DeviceTransform::Transform(inputs, dst, count, function), "cub::DeviceTransform");
}

struct Madd2 {
  float a, b;
  __device__ float operator()(float x, float y) const { return a * x + b * y; }
};

struct Power {
  template <class T>
  __device__ T operator()(T left, T right) const {
    return pow(left, right);
  }
};

template <class Function, class T, bool scalar_is_left>
struct WithScalar {
  T scalar;
  __device__ T operator()(T value) const {
    return scalar_is_left ? Function{}(scalar, value) : Function{}(value, scalar);
  }
};

template <class Function, class T>
void transform_operands(T* dst, const T* left, const T* right, T scalar, std::size_t count) {
  if (left == nullptr) return transform(right, dst, count, WithScalar<Function, T, true>{scalar});
  if (right == nullptr) return transform(left, dst, count, WithScalar<Function, T, false>{scalar});
  transform(cuda::std::make_tuple(left, right), dst, count, Function{});
}

cublasHandle_t cublas() {
  static const cublasHandle_t handle = [] {
    cublasHandle_t created = nullptr;
    check(cublasCreate(&created), "cublasCreate");
    check(cublasSetPointerMode(created, CUBLAS_POINTER_MODE_DEVICE), "cublasSetPointerMode");
    return created;
  }();
  return handle;
}

template <class T>
constexpr cudaDataType data_type = std::is_floating_point_v<T> ? (sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_64F)
                                                               : (sizeof(T) == 8 ? CUDA_C_32F : CUDA_C_64F);

struct Magnitude {
  template <class T>
  __device__ T operator()(T value) const {
    return cuda::std::abs(value);
  }
};

/// Calls `reduce` with working memory and its size.
template <class Reduce>
void with_workspace(const Reduce& reduce) {
  std::size_t bytes = 1 << 20;
  static void* const workspace = [&] {
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes), "cudaMalloc");
    return memory;
  }();
  check(reduce(workspace, bytes), "cub::DeviceReduce");
}

}  // namespace

void cub_madd2(float* dst, float a, const float* x, float b, const float* y, std::size_t count) {
  transform(cuda::std::make_tuple(x, y), dst, count, Madd2{a, b});
}

template <class T>
void cub_binary(bundled::Operation operation, T* dst, const T* left, const T* right, T scalar,
                std::size_t count) {
  using bundled::Operation;
  if (operation == Operation::add)
    return transform_operands<cuda::std::plus<T>>(dst, left, right, scalar, count);
  if (operation == Operation::div)
    return transform_operands<cuda::std::divides<T>>(dst, left, right, scalar, count);
  if (operation == Operation::pow) return transform_operands<Power>(dst, left, right, scalar, count);
  if (operation == Operation::gt)
    return transform_operands<cuda::std::greater<T>>(dst, left, right, scalar, count);
  throw std::invalid_argument("cub_binary has no such operation");
}

void memcpy_corner(float* dst, Dim3 size, const float* padded, Dim3 padded_size) {
  const std::size_t row = size.x * sizeof(float), pitch = padded_size.x * sizeof(float);
  if (size.z == 1) {
    return check(cudaMemcpy2DAsync(dst, row, padded, pitch, row, size.y, cudaMemcpyDeviceToDevice),
                 "cudaMemcpy2D");
  }
  cudaMemcpy3DParms copy{};
  copy.srcPtr = {const_cast<float*>(padded), pitch, pitch, padded_size.y};
  copy.dstPtr = {dst, row, row, size.y};
  copy.extent = {row, size.y, size.z};
  copy.kind = cudaMemcpyDeviceToDevice;
  check(cudaMemcpy3DAsync(&copy), "cudaMemcpy3D");
}

template <class T>
void cublas_dot(T* result, const T* x, const T* y, std::size_t count) {
  constexpr cudaDataType type = data_type<T>;
  check(cublasDotEx(cublas(), static_cast<int>(count), x, type, 1, y, type, 1, result, type, type),
        "cublasDotEx");
}

template <class T>
T thrust_inner_product(const T* x, const T* y, std::size_t count) {
  return thrust::inner_product(thrust::device, x, x + count, y, T{});
}

template <class T>
void CubReduce<T>::sum(T* result, const T* x, int count) {
  with_workspace(
      [&](void* at, std::size_t bytes) { return cub::DeviceReduce::Sum(at, bytes, x, result, count); });
}

template <class T>
void CubReduce<T>::max(T* result, const T* x, int count) {
  with_workspace(
      [&](void* at, std::size_t bytes) { return cub::DeviceReduce::Max(at, bytes, x, result, count); });
}

template <class T>
void CubReduce<T>::max_magnitude(T* result, const T* x, int count) {
  if constexpr (std::is_floating_point_v<T>) {
    with_workspace([&](void* at, std::size_t bytes) {
      return cub::DeviceReduce::TransformReduce(at, bytes, x, result, count, cuda::maximum<>{}, Magnitude{},
                                                T{});
    });
  }
}

template <class T>
void CubReduce<T>::argmax(std::int64_t* position, T* value, const T* x, int count) {
  with_workspace([&](void* at, std::size_t bytes) {
    return cub::DeviceReduce::ArgMax(at, bytes, x, value, position, count);
  });
}

template struct CubReduce<std::int8_t>;
template struct CubReduce<std::int32_t>;
template struct CubReduce<float>;
template struct CubReduce<double>;
template void cub_binary(bundled::Operation, float*, const float*, const float*, float, std::size_t);
template void cub_binary(bundled::Operation, double*, const double*, const double*, double, std::size_t);
template void cublas_dot(float*, const float*, const float*, std::size_t);
template void cublas_dot(double*, const double*, const double*, std::size_t);
template void cublas_dot(std::complex<float>*, const std::complex<float>*, const std::complex<float>*,
                         std::size_t);
template void cublas_dot(std::complex<double>*, const std::complex<double>*, const std::complex<double>*,
                         std::size_t);
template std::int8_t thrust_inner_product(const std::int8_t*, const std::int8_t*, std::size_t);
template std::int32_t thrust_inner_product(const std::int32_t*, const std::int32_t*, std::size_t);
template float thrust_inner_product(const float*, const float*, std::size_t);
template double thrust_inner_product(const double*, const double*, std::size_t);

}  // namespace ptxbind::bench::peers
