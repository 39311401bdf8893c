// Plain one-element-a-thread kernels for the tests of batches.

__global__ void scale_add(float* out, const float* x, float a, const float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = fmaf(a, x[i], y[i]);
}

__global__ void smooth(float* out, const float* in, const float* weights, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  __shared__ float centre[256];
  centre[threadIdx.x] = in[i];
  __syncthreads();
  out[i] = fmaf(weights != nullptr ? weights[i] : 0.5F, in[(i + 1) % n], centre[threadIdx.x]);
}

__global__ void add_one(int* values, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] += 1;
}

__global__ void double_all(int* values, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] *= 2;
}

struct Pair {
  const int* from;
  int* to;
};

__global__ void copy_pair(Pair pair) { pair.to[threadIdx.x] = pair.from[threadIdx.x]; }

__global__ void stage_in_shared(int* values, int n) {
  extern __shared__ int staged[];
  staged[n - 1 - threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = staged[n - 1 - threadIdx.x] + 1;
}
