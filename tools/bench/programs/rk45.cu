// The kernels of a micromagnetic solver that the reference files lack, one element a thread.

__device__ inline int flat_index() {
  return (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
}

template <int Terms>
struct Sum {
  const float* values[Terms];
  float factors[Terms];
};

template <int Terms>
__global__ void weighted_sum(float* out, Sum<Terms> sum, int n) {
  const int i = flat_index();
  if (i >= n) return;
  float total = sum.factors[0] * sum.values[0][i];
#pragma unroll
  for (int t = 1; t < Terms; ++t) total = fmaf(sum.factors[t], sum.values[t][i], total);
  out[i] = total;
}

__global__ void normalize(float* x, float* y, float* z, const float* volume, int n) {
  const int i = flat_index();
  if (i >= n) return;
  const float weight = volume != nullptr ? volume[i] : 1.0F;
  const float3 v = {weight * x[i], weight * y[i], weight * z[i]};
  const float length = sqrtf(v.x * v.x + v.y * v.y + v.z * v.z);
  const float scale = length != 0 ? 1 / length : 0;
  x[i] = v.x * scale;
  y[i] = v.y * scale;
  z[i] = v.z * scale;
}

__global__ void pad_scaled(float* padded, int padded_nx, const float* m, int nx, int ny,
                           const float* saturation, float factor) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= nx || y >= ny) return;
  const int i = y * nx + x;
  padded[y * padded_nx + x] = m[i] * (saturation != nullptr ? saturation[i] * factor : factor);
}

/// The tensor is real and mirrored in y, so half of it is stored.
__device__ inline int tensor_index(int x, int y, int nx, int ny) {
  return (y > ny / 2 ? ny - y : y) * nx + x;
}

__global__ void multiply_z(float* spectrum, const float* zz, int nx, int ny) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= nx || y >= ny) return;
  const float factor = zz[tensor_index(x, y, nx, ny)];
  const int i = 2 * (y * nx + x);
  spectrum[i] *= factor;
  spectrum[i + 1] *= factor;
}

__global__ void multiply_xy(float* sx, float* sy, const float* xx, const float* yy, const float* xy, int nx,
                            int ny) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= nx || y >= ny) return;
  const int k = tensor_index(x, y, nx, ny);
  const float cross = y > ny / 2 ? -xy[k] : xy[k];
  const int i = 2 * (y * nx + x);
  const float2 a = {sx[i], sx[i + 1]};
  const float2 b = {sy[i], sy[i + 1]};
  const float along_x = xx[k];
  const float along_y = yy[k];
  sx[i] = a.x * along_x + b.x * cross;
  sx[i + 1] = a.y * along_x + b.y * cross;
  sy[i] = a.x * cross + b.x * along_y;
  sy[i + 1] = a.y * cross + b.y * along_y;
}

__device__ inline float3 cross(float3 a, float3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/// Replaces the field by the Landau-Lifshitz torque.
__global__ void torque(float* bx, float* by, float* bz, const float* mx, const float* my, const float* mz,
                       float damping, int n) {
  const int i = flat_index();
  if (i >= n) return;
  const float3 m = {mx[i], my[i], mz[i]};
  const float3 precession = cross(m, {bx[i], by[i], bz[i]});
  const float3 relaxation = cross(m, precession);
  const float scale = -1 / (1 + damping * damping);
  bx[i] = scale * (precession.x + damping * relaxation.x);
  by[i] = scale * (precession.y + damping * relaxation.y);
  bz[i] = scale * (precession.z + damping * relaxation.z);
}

__global__ void largest_square(float* out, const float* x, const float* y, const float* z, int n) {
  float largest = 0;
  for (int i = flat_index(); i < n; i += gridDim.x * blockDim.x)
    largest = fmaxf(largest, x[i] * x[i] + y[i] * y[i] + z[i] * z[i]);
  for (int step = 16; step > 0; step /= 2) largest = fmaxf(largest, __shfl_down_sync(~0U, largest, step));
  if (threadIdx.x % 32 == 0) atomicMax(reinterpret_cast<int*>(out), __float_as_int(largest));
}
