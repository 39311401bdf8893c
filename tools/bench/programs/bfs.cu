// Breadth-first search, a level at a time, on a graph in compressed rows.
__global__ void make_offsets(int* offsets, int nodes) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= nodes) offsets[i] = 4 * i + i * 5 % 3;
}

__global__ void start_search(int* distance, unsigned char* frontier, int source, int nodes) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= nodes) return;
  distance[i] = i == source ? 0 : -1;
  frontier[i] = i == source;
}

__global__ void expand(const int* offsets, const int* targets, const unsigned char* frontier,
                       const int* distance, unsigned char* reached, int nodes) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= nodes || !frontier[i]) return;
  for (int e = offsets[i]; e < offsets[i + 1]; e++) {
    int target = targets[e];
    if (distance[target] < 0) reached[target] = 1;
  }
}

__global__ void settle(unsigned char* reached, unsigned char* frontier, int* distance, int* goes_on,
                       int level, int nodes) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= nodes) return;
  frontier[i] = reached[i];
  if (reached[i]) {
    distance[i] = level;
    reached[i] = 0;
    *goes_on = 1;
  }
}
