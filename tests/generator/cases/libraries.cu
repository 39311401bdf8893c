// CUDA's own types and libraries.
#include <cooperative_groups.h>
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <thrust/complex.h>
#include <thrust/execution_policy.h>
#include <thrust/fill.h>

#include <cub/block/block_reduce.cuh>
#include <cuda/std/array>

struct Scaled {
  __half2 scale;
  float3 offset;
};

__global__ void small_floats(float* out, const __half* halves, __nv_bfloat16 coarse, Scaled scaled) {
  out[0] = __half2float(halves[1]);
  out[1] = __bfloat162float(coarse);
  out[2] = __high2float(scaled.scale) + scaled.offset.z;
}

__global__ void vectors(float4* out, float4 a, uchar3 b, dim3 extent) {
  *out = {a.w, 1.0F * b.z, 1.0F * extent.x, 1.0F * extent.z};
}

__global__ void complexes(cuFloatComplex* out, thrust::complex<float> a, const thrust::complex<double>* b) {
  *out = {a.imag(), static_cast<float>(b[1].real())};
}

__global__ void block_sum(int* out, cuda::std::array<int, 2> terms) {
  using Reduce = cub::BlockReduce<int, 32>;
  __shared__ Reduce::TempStorage storage;
  const int sum = Reduce(storage).Sum(terms[1]);
  if (cooperative_groups::this_thread_block().thread_rank() == 0) *out = sum;
}

void host_code(int* data) { thrust::fill(thrust::device, data, data + 4, 1); }
