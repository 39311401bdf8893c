// Maxwell's equations on a three-dimensional Yee grid.
struct Grid {
  int nx, ny, nz;
  float courant;
};

// For each material, how much of the field is kept and how strongly the curl drives it.
__constant__ float keep[4] = {1.0f, 0.999f, 0.99f, 0.9f};
__constant__ float drive[4] = {1.0f, 0.5f, 0.25f, 0.4f};

#define AT(i, j, k) (((k)*g.ny + (j)) * g.nx + (i))

__global__ void update_h(Grid g, float* hx, float* hy, float* hz, const float* ex, const float* ey,
                         const float* ez) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int j = blockIdx.y * blockDim.y + threadIdx.y;
  int k = blockIdx.z * blockDim.z + threadIdx.z;
  if (i >= g.nx - 1 || j >= g.ny - 1 || k >= g.nz - 1) return;
  int c = AT(i, j, k);
  hx[c] -= g.courant * ((ez[AT(i, j + 1, k)] - ez[c]) - (ey[AT(i, j, k + 1)] - ey[c]));
  hy[c] -= g.courant * ((ex[AT(i, j, k + 1)] - ex[c]) - (ez[AT(i + 1, j, k)] - ez[c]));
  hz[c] -= g.courant * ((ey[AT(i + 1, j, k)] - ey[c]) - (ex[AT(i, j + 1, k)] - ex[c]));
}

__global__ void update_e(Grid g, float* ex, float* ey, float* ez, const float* hx, const float* hy,
                         const float* hz, const unsigned char* material) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int j = blockIdx.y * blockDim.y + threadIdx.y;
  int k = blockIdx.z * blockDim.z + threadIdx.z;
  if (i < 1 || j < 1 || k < 1 || i >= g.nx - 1 || j >= g.ny - 1 || k >= g.nz - 1) return;
  int c = AT(i, j, k);
  float a = keep[material[c]], b = g.courant * drive[material[c]];
  ex[c] = a * ex[c] + b * ((hz[c] - hz[AT(i, j - 1, k)]) - (hy[c] - hy[AT(i, j, k - 1)]));
  ey[c] = a * ey[c] + b * ((hx[c] - hx[AT(i, j, k - 1)]) - (hz[c] - hz[AT(i - 1, j, k)]));
  ez[c] = a * ez[c] + b * ((hy[c] - hy[AT(i - 1, j, k)]) - (hx[c] - hx[AT(i, j - 1, k)]));
}

__global__ void add_source(Grid g, float* ez, float amplitude) {
  ez[AT(g.nx / 2, g.ny / 2, g.nz / 2)] += amplitude;
}

// The running Fourier transform of one plane at one frequency.
__global__ void monitor(Grid g, const float* field, int plane, float* re, float* im, float c, float s) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= g.nx * g.ny) return;
  float value = field[AT(index % g.nx, index / g.nx, plane)];
  re[index] += c * value;
  im[index] -= s * value;
}
