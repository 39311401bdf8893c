// The layers of a small perceptron, forwards and backwards. Matrices are row-major, with a row a sample.
#define TILE 16

// c = a * b, or a * transpose(b).
__global__ void matmul(const float* a, const float* b, float* c, int rows, int inner, int columns,
                       bool transpose) {
  __shared__ float tile_a[TILE][TILE], tile_b[TILE][TILE];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.x * TILE + ty, column = blockIdx.y * TILE + tx;
  float sum = 0;
  for (int t = 0; t < inner; t += TILE) {
    tile_a[ty][tx] = row < rows && t + tx < inner ? a[row * inner + t + tx] : 0.0f;
    int at = transpose ? column * inner + t + ty : (t + ty) * columns + column;
    tile_b[ty][tx] = column < columns && t + ty < inner ? b[at] : 0.0f;
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += tile_a[ty][k] * tile_b[k][tx];
    __syncthreads();
  }
  if (row < rows && column < columns) c[row * columns + column] = sum;
}

__global__ void add_bias(float* x, const float* bias, int rows, int columns) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows * columns) x[i] += bias[i % columns];
}

__global__ void tanh_forward(const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = tanhf(x[i]);
}

__global__ void tanh_backward(const float* y, float* gradient, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) gradient[i] *= 1.0f - y[i] * y[i];
}

__global__ void squared_error_backward(const float* y, const float* target, float* gradient, int n,
                                       int rows) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) gradient[i] = 2.0f * (y[i] - target[i]) / rows;
}

// Each block sums over its share of the samples. The last row of its result is the gradient of the bias.
__global__ void weight_gradient(const float* x, const float* delta, float* partial, int rows, int width) {
  int in = threadIdx.y, out = threadIdx.x;
  float sum = 0;
  for (int row = blockIdx.x; row < rows; row += gridDim.x)
    sum += (in < width ? x[row * width + in] : 1.0f) * delta[row * width + out];
  partial[(blockIdx.x * (width + 1) + in) * width + out] = sum;
}

__global__ void sum_partials(const float* partial, float* gradient, int parts, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int part = 0; part < parts; part++) sum += partial[part * n + i];
  gradient[i] = sum;
}

__global__ void adam(float* w, float* m, float* v, const float* gradient, float rate, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float g = gradient[i];
  m[i] = 0.9f * m[i] + 0.1f * g;
  v[i] = 0.999f * v[i] + 0.001f * g * g;
  w[i] -= rate * m[i] / (sqrtf(v[i]) + 1e-8f);
}
