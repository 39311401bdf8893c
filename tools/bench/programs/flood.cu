// The shallow-water equations by finite volumes, with Rusanov fluxes and a ring of ghost cells.
#define GRAVITY 9.81f

struct Water {
  float *h, *hu, *hv;
};

struct Mesh {
  int nx, ny, pitch;
  float dx;
};

__device__ float wave_speed(float h, float momentum) { return fabsf(momentum / h) + sqrtf(GRAVITY * h); }

__global__ void reflect_sides(Water w, Mesh m) {
  int y = blockIdx.x * blockDim.x + threadIdx.x + 1;
  if (y > m.ny) return;
  int left = y * m.pitch, right = left + m.nx + 1;
  w.h[left] = w.h[left + 1], w.hu[left] = -w.hu[left + 1], w.hv[left] = w.hv[left + 1];
  w.h[right] = w.h[right - 1], w.hu[right] = -w.hu[right - 1], w.hv[right] = w.hv[right - 1];
}

__global__ void reflect_ends(Water w, Mesh m) {
  int x = blockIdx.x * blockDim.x + threadIdx.x + 1;
  if (x > m.nx) return;
  int top = (m.ny + 1) * m.pitch + x, below = top - m.pitch, above = x + m.pitch;
  w.h[x] = w.h[above], w.hu[x] = w.hu[above], w.hv[x] = -w.hv[above];
  w.h[top] = w.h[below], w.hu[top] = w.hu[below], w.hv[top] = -w.hv[below];
}

__global__ void speeds(Water w, Mesh m, float* speed) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= m.nx * m.ny) return;
  int c = (i / m.nx + 1) * m.pitch + i % m.nx + 1;
  speed[i] = fmaxf(wave_speed(w.h[c], w.hu[c]), wave_speed(w.h[c], w.hv[c]));
}

__global__ void reduce_max(const float* in, float* out, int n) {
  extern __shared__ float largest[];
  unsigned t = threadIdx.x;
  float value = 0;
  for (int i = blockIdx.x * blockDim.x + t; i < n; i += gridDim.x * blockDim.x) value = fmaxf(value, in[i]);
  largest[t] = value;
  __syncthreads();
  for (unsigned s = blockDim.x / 2; s > 0; s /= 2) {
    if (t < s) largest[t] = fmaxf(largest[t], largest[t + s]);
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = largest[0];
}

// The flux between each cell and the one `offset` further on. `along` is the momentum in that direction.
__global__ void fluxes(const float* h, const float* along, const float* across, float* flux_h,
                       float* flux_along, float* flux_across, Mesh m, int offset) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > m.nx || y > m.ny) return;
  int l = y * m.pitch + x, r = l + offset;
  float hl = h[l], hr = h[r], ql = along[l], qr = along[r], pl = across[l], pr = across[r];
  float a = fmaxf(wave_speed(hl, ql), wave_speed(hr, qr));
  flux_h[l] = 0.5f * (ql + qr - a * (hr - hl));
  flux_along[l] = 0.5f * (ql * ql / hl + qr * qr / hr + 0.5f * GRAVITY * (hl * hl + hr * hr) - a * (qr - ql));
  flux_across[l] = 0.5f * (ql * pl / hl + qr * pr / hr - a * (pr - pl));
}

__global__ void advance(Water w, Water f, Water g, Mesh m, float dt) {
  int x = blockIdx.x * blockDim.x + threadIdx.x + 1;
  int y = blockIdx.y * blockDim.y + threadIdx.y + 1;
  if (x > m.nx || y > m.ny) return;
  int c = y * m.pitch + x;
  float ratio = dt / m.dx;
  w.h[c] -= ratio * (f.h[c] - f.h[c - 1] + g.h[c] - g.h[c - m.pitch]);
  w.hu[c] -= ratio * (f.hu[c] - f.hu[c - 1] + g.hu[c] - g.hu[c - m.pitch]);
  w.hv[c] -= ratio * (f.hv[c] - f.hv[c - 1] + g.hv[c] - g.hv[c - m.pitch]);
}
