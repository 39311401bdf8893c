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

// `top` is one past the last element.
__global__ void pop_all(int* out, const int* top) {
  out[threadIdx.x] = top[-1 - static_cast<int>(threadIdx.x)];
}

__global__ void pop_pair(Pair pair) { pair.to[threadIdx.x] = pair.from[-1 - static_cast<int>(threadIdx.x)]; }

__global__ void add(int* value, int amount) { *value += amount; }

// The store comes late, so that whatever overtakes it reads the old value.
__global__ void slow_set(unsigned* values, unsigned value, float rounds) {
  unsigned noise = value;
  for (float round = 0; round < rounds; ++round) noise = noise * 1664525U + 1013904223U;
  values[1] = noise;
  values[0] = value;
}

// Leaves 1 in flags[1] if flags[0] is raised in time, and otherwise 2.
__global__ void await_flag(volatile int* flags, int milliseconds) {
  for (int waited = 0; flags[0] == 0 && waited < 10 * milliseconds; ++waited) __nanosleep(100000);
  flags[1] = flags[0] != 0 ? 1 : 2;
}

__global__ void keep_address(int** table, int* values) { table[threadIdx.x] = values + threadIdx.x; }

__constant__ int increments[2];

__global__ void add_increments(int* value) { *value += increments[0] * increments[1]; }

__global__ void keep_as_integer(unsigned long long* address, int* values) {
  *address = reinterpret_cast<unsigned long long>(values);
}

__global__ void follow_integer(int* out, const unsigned long long* address) {
  *out = *reinterpret_cast<const int*>(*address);
}
