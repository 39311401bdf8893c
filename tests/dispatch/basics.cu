// Kernels for the dispatcher's tests.
#include <cooperative_groups.h>

__device__ inline unsigned long long linear_index() {
  return blockIdx.x * static_cast<unsigned long long>(blockDim.x) + threadIdx.x;
}

__global__ void axpy(float a, const float* x, float* y, int n) {
  if (const auto i = linear_index(); i < n) y[i] += a * x[i];
}

__global__ void increment(int* values, int n) {
  if (const auto i = linear_index(); i < n) atomicAdd(values + i, 1);
}

__global__ void store_integers(long long* out, signed char a, unsigned short b, int c, unsigned long long d,
                               bool e) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e;
}

__global__ void count_cells(int* counts, int nx, int ny, int nz) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x < nx && y < ny && z < nz) counts[(z * ny + y) * nx + x] += 1;
}

__global__ void __launch_bounds__(64) narrow_blocks(int* widths, int n) {
  if (const auto i = linear_index(); i < n) widths[i] = blockDim.x;
}

/// Takes as many dependent steps as `rounds` before it writes.
__device__ inline unsigned delayed(unsigned value, int rounds) {
  unsigned state = value;
  for (int i = 0; i < rounds; ++i) state = state * state + 12345;
  return state == 0xdeadbeef ? 0 : value;
}

__global__ void slow_store(unsigned* out, unsigned value, int rounds) { *out = delayed(value, rounds); }

__global__ void slow_copy(unsigned* out, const unsigned* in, int rounds) {
  *out = in[delayed(1, rounds) - 1];
}

__global__ void keep_pointer(unsigned** table, unsigned* target) { *table = target; }

__global__ void slow_store_through(unsigned** table, unsigned value, int rounds) {
  **table = delayed(value, rounds);
}

__global__ void reverse_through_shared(int* values, int n) {
  extern __shared__ int staged[];
  for (int i = threadIdx.x; i < n; i += blockDim.x) staged[i] = values[i];
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) values[i] = staged[n - 1 - i];
}

struct Large {
  int values[1000];
};

__global__ void sum_large(int* out, const Large large) {
  for (const int value : large.values) *out += value;
}

__global__ void shift_across_grid(int* values, int* out) {
  values[blockIdx.x] = blockIdx.x;
  cooperative_groups::this_grid().sync();
  out[blockIdx.x] = values[(blockIdx.x + 1) % gridDim.x];
}

__global__ void fetch_texels(float* out, cudaTextureObject_t texture) {
  out[threadIdx.x] = tex1Dfetch<float>(texture, threadIdx.x);
}

__global__ void sample_image(float* out, cudaTextureObject_t texture, float x, float y) {
  *out = tex2D<float>(texture, x, y);
}

__global__ void store_far(int* values) { values[1LL << 36] = 1; }

#if __CUDA_ARCH__ >= 900
__global__ void store_cluster_rank(int* ranks) {
  ranks[blockIdx.x] = cooperative_groups::this_cluster().block_rank();
}

__global__ void __cluster_dims__(2, 1, 1) in_pairs(int* ranks, int n) {
  if (const auto i = linear_index(); i < n) ranks[i] = cooperative_groups::this_cluster().block_rank();
}
#endif
