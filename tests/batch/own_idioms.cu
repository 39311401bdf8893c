// Ways in which kernels keep to their own elements. Two launches of each `own_` kernel must become one. Each
// `near_` kernel just misses, and must keep its results whatever is done to it.
#include <assert.h>

struct Mesh {
  char tag;  // leaves padding, whose bytes are anybody's
  int width, height, pitch;
  float weight;
};

__constant__ float gains[4] = {0.5F, 0.25F, 1.5F, 3.0F};
__device__ float halfway[4096];

#define KERNEL(name) __global__ void name(float* y, const float* x, int n, Mesh mesh)

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL(own_struct_sizes) {
  const int i = thread_index();
  if (i >= mesh.width * mesh.height) return;
  const int at = i / mesh.width * mesh.pitch + i % mesh.width;
  y[at] += mesh.weight * x[at];
}

KERNEL(own_transposed) {
  const int i = thread_index();
  if (i >= mesh.width * mesh.height) return;
  y[i % mesh.width * mesh.height + i / mesh.width] += x[i];
}

KERNEL(own_planes) {
  const int i = thread_index();
  if (i >= n) return;
  for (int plane = 0; plane < 3; ++plane) y[plane * n + i] -= mesh.weight * x[plane * n + i];
}

KERNEL(own_inner_loop) {
  const int i = thread_index();
  if (i >= mesh.height) return;
  for (int column = 0; column < mesh.width; ++column) y[i * mesh.pitch + column] += x[column];
}

KERNEL(own_grid_stride) {
  for (size_t i = thread_index(); i < size_t{4} * n; i += gridDim.x * blockDim.x) y[i] = y[i] * 3 - x[i];
}

KERNEL(own_single_round) {
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) y[i] = sqrtf(y[i]) - mesh.weight * x[i];
}

KERNEL(own_reversed) {
  const int i = thread_index();
  if (i < n) y[n - 1 - i] += x[i];
}

KERNEL(own_constants) {
  const int i = thread_index();
  if (i < n) y[i] = y[i] * gains[1] - gains[i % 4] * x[i];
}

KERNEL(own_device_array) {
  const int i = thread_index();
  if (i >= n) return;
  y[i] += halfway[i];
  halfway[i] = x[i] * y[i];
}

KERNEL(own_assertion) {
  const int i = thread_index();
  if (i >= n) return;
  assert(x[i] > 0);
  y[i] += x[i];
}

KERNEL(own_scaled_product) {
  const int i = thread_index();
  if (i < n) y[i] = y[i] * x[i] * 0.5F;
}

KERNEL(own_library_calls) {
  const int i = thread_index();
  if (i >= n) return;
  const double power = pow(double{x[i]}, double{mesh.weight} + y[i]);
  const double result = y[i] - power * sin(power * 1e9);
  y[i] = 0.5F + static_cast<float>(__double2loint(result) & 1023) / 1024;  // its last bits
}

KERNEL(near_shifted_plane) {
  const int i = thread_index();
  if (i < n) y[(mesh.tag + 1) * n + i] = y[mesh.tag * n + (i + 1) % n] + x[i];
}

KERNEL(near_device_array) {
  const int i = thread_index();
  if (i < n) halfway[(mesh.tag + 1) * n + i] = y[i] = halfway[mesh.tag * n + n - 1 - i] + x[i];
}

__global__ void clear_halfway() { halfway[thread_index()] = 0; }
