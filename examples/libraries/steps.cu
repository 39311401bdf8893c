// The examples' own kernels, which run between the libraries' calls.

// Damps short waves, and divides by the factor that a transform and its inverse multiply by.
__global__ void damp(float2* spectrum, int nx, int ny, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const int row = i / (nx / 2 + 1) % ny;
  const int kx = i % (nx / 2 + 1), ky = min(row, ny - row);
  const float factor = 1 / ((1 + 1e-4f * (kx * kx + ky * ky)) * nx * ny);
  spectrum[i].x *= factor;
  spectrum[i].y *= factor;
}

__global__ void divide(float* quotient, const float* x, const float* divisor, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) quotient[i] = x[i] / *divisor;
}

__global__ void add(float* sum, const float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sum[i] += x[i];
}
