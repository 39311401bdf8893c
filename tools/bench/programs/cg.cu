// Conjugate gradients on a sparse matrix in ELLPACK form.
#define BLOCK 256
#define ROW_ENTRIES 5

// The five-point Laplacian, with a varying term on the diagonal.
__global__ void assemble(int* columns, double* entries, int side) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  int n = side * side;
  if (row >= n) return;
  int x = row % side, y = row / side;
  int neighbours[ROW_ENTRIES] = {row, x > 0 ? row - 1 : -1, x < side - 1 ? row + 1 : -1,
                                 y > 0 ? row - side : -1, y < side - 1 ? row + side : -1};
  for (int k = 0; k < ROW_ENTRIES; k++) {
    columns[k * n + row] = neighbours[k];
    entries[k * n + row] = k == 0 ? 4.0 + 0.001 * (row % 7) : -1.0;
  }
}

__global__ void spmv(int n, int width, const int* columns, const double* entries, const double* x,
                     double* y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < n) {
    double sum = 0;
    for (int k = 0; k < width; k++) {
      int column = columns[k * n + row];
      if (column >= 0) sum += entries[k * n + row] * x[column];
    }
    y[row] = sum;
  }
}

__global__ void precondition(int n, const double* diagonal, const double* r, double* z) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) z[i] = r[i] / diagonal[i];
}

__global__ void axpy(int n, double a, const double* x, double* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

__global__ void xpay(int n, const double* x, double a, double* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] + a * y[i];
}

__device__ void store_block_sum(double value, double* result) {
  __shared__ double cache[BLOCK];
  cache[threadIdx.x] = value;
  __syncthreads();
  for (int s = blockDim.x / 2; s > 0; s >>= 1) {
    if (threadIdx.x < s) cache[threadIdx.x] += cache[threadIdx.x + s];
    __syncthreads();
  }
  if (threadIdx.x == 0) *result = cache[0];
}

__global__ void dot_partial(int n, const double* x, const double* y, double* partial) {
  double sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) sum += x[i] * y[i];
  store_block_sum(sum, &partial[blockIdx.x]);
}

__global__ void dot_final(int n, const double* partial, double* result) {
  double sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += partial[i];
  store_block_sum(sum, result);
}
