// Geometric multigrid for Poisson's equation on n x n points, the outermost of which stay zero.
__global__ void relax(double* u, const double* f, int n, double h2, int colour) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x > n - 2 || y > n - 2 || (x + y) % 2 != colour) return;
  int i = y * n + x;
  u[i] = 0.25 * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + h2 * f[i]);
}

__global__ void residual(const double* u, const double* f, double* r, int n, double h2) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x > n - 2 || y > n - 2) return;
  int i = y * n + x;
  r[i] = f[i] - (4.0 * u[i] - u[i - 1] - u[i + 1] - u[i - n] - u[i + n]) / h2;
}

__global__ void coarsen(const double* fine, double* coarse, int n_fine, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x > n - 2 || y > n - 2) return;
  const double* p = fine + 2 * y * n_fine + 2 * x;
  coarse[y * n + x] = 0.25 * p[0] + 0.125 * (p[-1] + p[1] + p[-n_fine] + p[n_fine]) +
                      0.0625 * (p[-n_fine - 1] + p[-n_fine + 1] + p[n_fine - 1] + p[n_fine + 1]);
}

__global__ void correct(double* fine, const double* coarse, int n, int n_coarse) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x > n - 2 || y > n - 2) return;
  const double* p = coarse + y / 2 * n_coarse + x / 2;
  int right = x % 2, up = y % 2 * n_coarse;
  fine[y * n + x] += 0.25 * (p[0] + p[right] + p[up] + p[up + right]);
}
