// Three small programs that the batch optimiser was not tuned to, written as their users would.

// Electromagnetic waves on a Yee grid.

__global__ void update_hx(float* hx, const float* ez, float dt, int nx, int ny) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < nx && y < ny - 1) hx[y * nx + x] -= dt * (ez[(y + 1) * nx + x] - ez[y * nx + x]);
}

__global__ void update_hy(float* hy, const float* ez, float dt, int nx, int ny) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < nx - 1 && y < ny) hy[y * nx + x] += dt * (ez[y * nx + x + 1] - ez[y * nx + x]);
}

__global__ void update_ez(float* ez, const float* hx, const float* hy, float dt, int nx, int ny) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= nx || y >= ny) return;
  const int i = y * nx + x;
  ez[i] += dt * (hy[i] - hy[i - 1] - hx[i] + hx[i - nx]);
}

__global__ void absorb(float* field, const float* loss, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) field[i] *= loss[i];
}

__global__ void excite(float* ez, int cell, float amplitude) { ez[cell] += sinf(1000 * amplitude); }

// A video filter on three planes of bytes.

__global__ void to_float(float* out, const unsigned char* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] / 255.0F;
}

__global__ void blur(float* out, const float* in, int width, int height, int dx, int dy, int radius) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int r = -radius; r <= radius; ++r)
    sum += in[min(max(y + r * dy, 0), height - 1) * width + min(max(x + r * dx, 0), width - 1)];
  out[y * width + x] = sum / (2 * radius + 1);
}

__global__ void sharpen(float* image, const float* blurred, float amount, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) image[i] += amount * (image[i] - blurred[i]);
}

__global__ void to_bytes(unsigned char* out, const float* in, float gamma, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 255 * __powf(__saturatef(in[i]), gamma);
}

// One sample through a multi-layer perceptron.

__global__ void multiply_rows(float* out, const float* matrix, const float* in, int columns) {
  float sum = 0;
  for (int c = threadIdx.x; c < columns; c += 32) sum += matrix[blockIdx.x * columns + c] * in[c];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0U, sum, step);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

__global__ void add_scaled(float* values, const float* other, float scale, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] += scale * other[i];
}

__global__ void activate(float* values, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] = tanhf(values[i]);
}
