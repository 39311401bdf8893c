// D2Q9 lattice Boltzmann flow in a periodic box. Each of the nine planes has a halo one cell wide.
#define Q 9

__constant__ int cx[Q] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
__constant__ int cy[Q] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
__constant__ float weight[Q] = {4.f / 9,  1.f / 9,  1.f / 9,  1.f / 9, 1.f / 9,
                                1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};

__device__ int cell(int x, int y, int q, int nx, int ny) { return (q * (ny + 2) + y) * (nx + 2) + x; }

__global__ void moments(const float* f, float* rho, float* ux, float* uy, int nx, int ny) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= nx || y >= ny) return;
  float density = 0, px = 0, py = 0;
  for (int q = 0; q < Q; q++) {
    float value = f[cell(x + 1, y + 1, q, nx, ny)];
    density += value;
    px += cx[q] * value;
    py += cy[q] * value;
  }
  rho[y * nx + x] = density;
  ux[y * nx + x] = px / density;
  uy[y * nx + x] = py / density;
}

__global__ void collide(float* f, const float* rho, const float* ux, const float* uy, float omega, int nx,
                        int ny) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= nx || y >= ny) return;
  float density = rho[y * nx + x], u = ux[y * nx + x], v = uy[y * nx + x];
  for (int q = 0; q < Q; q++) {
    float cu = 3.0f * (cx[q] * u + cy[q] * v);
    float equilibrium = weight[q] * density * (1.0f + cu + 0.5f * cu * cu - 1.5f * (u * u + v * v));
    int i = cell(x + 1, y + 1, q, nx, ny);
    f[i] += omega * (equilibrium - f[i]);
  }
}

__global__ void wrap_columns(float* f, int nx, int ny) {
  int y = blockIdx.x * blockDim.x + threadIdx.x + 1, q = blockIdx.y;
  if (y > ny) return;
  f[cell(0, y, q, nx, ny)] = f[cell(nx, y, q, nx, ny)];
  f[cell(nx + 1, y, q, nx, ny)] = f[cell(1, y, q, nx, ny)];
}

__global__ void wrap_rows(float* f, int nx, int ny) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, q = blockIdx.y;
  if (x > nx + 1) return;
  f[cell(x, 0, q, nx, ny)] = f[cell(x, ny, q, nx, ny)];
  f[cell(x, ny + 1, q, nx, ny)] = f[cell(x, 1, q, nx, ny)];
}

__global__ void propagate(const float* f, float* next, int nx, int ny) {
  int x = blockIdx.x * blockDim.x + threadIdx.x + 1;
  int y = blockIdx.y * blockDim.y + threadIdx.y + 1;
  if (x > nx || y > ny) return;
  for (int q = 0; q < Q; q++) next[cell(x, y, q, nx, ny)] = f[cell(x - cx[q], y - cy[q], q, nx, ny)];
}
