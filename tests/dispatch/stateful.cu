__constant__ float weights[4];
__device__ int calls;

__global__ void weigh(float* values) {
  values[threadIdx.x] *= weights[threadIdx.x];
  if (threadIdx.x == 0) ++calls;
}
