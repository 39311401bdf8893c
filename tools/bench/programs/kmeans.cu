// Lloyd's algorithm. Points are stored a coordinate at a time.
#define DIMENSIONS 4
#define THREADS 128

__global__ void seed_centres(const float* points, float* centres, int n, int first) {
  int c = blockIdx.x, d = threadIdx.x;
  centres[c * DIMENSIONS + d] = points[d * n + (first + c) % n];
}

__global__ void assign(const float* points, const float* centres, int* labels, int* moved, int n, int k) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  bool has_moved = false;
  if (i < n) {
    int best = 0;
    float nearest = 1e30f;
    for (int c = 0; c < k; c++) {
      float distance = 0;
      for (int d = 0; d < DIMENSIONS; d++) {
        float difference = points[d * n + i] - centres[c * DIMENSIONS + d];
        distance += difference * difference;
      }
      if (distance < nearest) nearest = distance, best = c;
    }
    has_moved = labels[i] != best;
    labels[i] = best;
  }
  int count = __syncthreads_count(has_moved);
  if (threadIdx.x == 0 && count > 0) atomicAdd(moved, count);
}

// Row `blockIdx.y` of the grid sums the coordinates of one cluster's points, and counts them.
__global__ void accumulate(const float* points, const int* labels, float* partial, int n) {
  __shared__ float sums[DIMENSIONS + 1][THREADS];
  int t = threadIdx.x;
  float mine[DIMENSIONS + 1] = {};
  for (int i = blockIdx.x * THREADS + t; i < n; i += gridDim.x * THREADS) {
    if (labels[i] != blockIdx.y) continue;
    for (int d = 0; d < DIMENSIONS; d++) mine[d] += points[d * n + i];
    mine[DIMENSIONS] += 1;
  }
  for (int d = 0; d <= DIMENSIONS; d++) sums[d][t] = mine[d];
  __syncthreads();
  for (int s = THREADS / 2; s > 0; s >>= 1) {
    if (t < s) {
      for (int d = 0; d <= DIMENSIONS; d++) sums[d][t] += sums[d][t + s];
    }
    __syncthreads();
  }
  if (t <= DIMENSIONS) partial[(blockIdx.y * gridDim.x + blockIdx.x) * (DIMENSIONS + 1) + t] = sums[t][0];
}

__global__ void move_centres(const float* partial, float* centres, int parts, int k) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= k * DIMENSIONS) return;
  int c = i / DIMENSIONS, d = i % DIMENSIONS;
  float sum = 0, count = 0;
  for (int part = 0; part < parts; part++) {
    sum += partial[(c * parts + part) * (DIMENSIONS + 1) + d];
    count += partial[(c * parts + part) * (DIMENSIONS + 1) + DIMENSIONS];
  }
  if (count > 0) centres[i] = sum / count;
}
