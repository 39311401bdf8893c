// Adds the squares of first, first + 1, ... to the sum.
__global__ void add_squares(unsigned long long* sum, unsigned long long first, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(sum, (first + i) * (first + i));
}
