#include "offset.h"

// FACTOR is one of the program's definitions.
__global__ void scale(float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = FACTOR * x[i] + OFFSET;
}
