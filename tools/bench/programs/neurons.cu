// A ring of coupled FitzHugh-Nagumo neurons. The state has every voltage, and then every recovery variable.
struct Model {
  double a, b, epsilon, coupling;
};

__global__ void derivative(double* dy, const double* y, const double* current, Model m, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  double v = y[i], w = y[n + i];
  double neighbours = y[(i + n - 1) % n] + y[(i + 1) % n] - 2 * v;
  dy[i] = v - v * v * v / 3 - w + current[i] + m.coupling * neighbours;
  dy[n + i] = m.epsilon * (v + m.a - m.b * w);
}

__global__ void stage(double* out, const double* y, double h, const double* k, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    out[i] = y[i] + h * k[i];
}

__global__ void combine(double* out, const double* y, double h, const double* k1, const double* k2,
                        const double* k3, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    out[i] = y[i] + h * (2.0 / 9 * k1[i] + 1.0 / 3 * k2[i] + 4.0 / 9 * k3[i]);
}

__global__ void squared_error(double* error, const double* y, double h, const double* k1, const double* k2,
                              const double* k3, const double* k4, double tolerance, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    double e = h * (-5.0 / 72 * k1[i] + 1.0 / 12 * k2[i] + 1.0 / 9 * k3[i] - 1.0 / 8 * k4[i]);
    e /= tolerance * (1 + fabs(y[i]));
    error[i] = e * e;
  }
}

// Each block of 256 threads sums 512 elements.
__global__ void sum_blocks(double* out, const double* in, int n) {
  __shared__ double sums[256];
  int t = threadIdx.x, i = blockIdx.x * 512 + t;
  sums[t] = (i < n ? in[i] : 0) + (i + 256 < n ? in[i + 256] : 0);
  for (int s = 128; s > 0; s >>= 1) {
    __syncthreads();
    if (t < s) sums[t] += sums[t + s];
  }
  if (t == 0) out[blockIdx.x] = sums[0];
}
