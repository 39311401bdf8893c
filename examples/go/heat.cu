// Heat in a rod whose ends are insulated.
extern "C" __global__ void curvature(float* out, const float* heat, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = (heat[max(i - 1, 0)] - heat[i]) + (heat[min(i + 1, n - 1)] - heat[i]);
}

extern "C" __global__ void add_scaled(float* to, const float* from, float factor, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) to[i] = fmaf(factor, from[i], to[i]);
}
