// A thin film of unit spins with exchange and an easy plane, one thread a cell.

/// One component of the exchange field, with open edges, less `anisotropy` times the component itself.
__global__ void field(float* h, const float* m, float anisotropy, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= n) return;
  const float sum = m[y * n + max(x - 1, 0)] + m[y * n + min(x + 1, n - 1)] + m[max(y - 1, 0) * n + x] +
                    m[min(y + 1, n - 1) * n + x];
  h[y * n + x] = fmaf(-4 - anisotropy, m[y * n + x], sum);
}

__global__ void add_scaled(float* m, const float* h, float dt, int cells) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < cells) m[i] = fmaf(dt, h[i], m[i]);
}

__global__ void normalize(float* x, float* y, float* z, int cells) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= cells) return;
  const float scale = 1 / sqrtf(x[i] * x[i] + y[i] * y[i] + z[i] * z[i]);
  x[i] *= scale;
  y[i] *= scale;
  z[i] *= scale;
}
