// Gaussian elimination without pivoting, in place, on a row-major matrix and its right-hand side.
__global__ void make_dominant(double* a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) a[i * n + i] += n;
}

__global__ void scale_column(double* a, int n, int k) {
  int row = k + 1 + blockIdx.x * blockDim.x + threadIdx.x;
  if (row < n) a[row * n + k] /= a[k * n + k];
}

// A block for each row below the pivot.
__global__ void update_rows(double* a, int n, int k) {
  int row = k + 1 + blockIdx.x;
  double factor = a[row * n + k];
  for (int column = k + 1 + threadIdx.x; column < n; column += blockDim.x)
    a[row * n + column] -= factor * a[k * n + column];
}

__global__ void update_right_side(const double* a, double* b, int n, int k) {
  int row = k + 1 + blockIdx.x * blockDim.x + threadIdx.x;
  if (row < n) b[row] -= a[row * n + k] * b[k];
}
