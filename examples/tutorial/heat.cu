// Heat flows along a rod of n cells, whose two ends keep their temperatures.
__global__ void ramp(float* t, float slope, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) t[i] = slope * i;
}

__global__ void conduct(float* rate, const float* t, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) rate[i] = i == 0 || i == n - 1 ? 0 : t[i - 1] + t[i + 1] - (t[i] + t[i]);
}

__global__ void add_scaled(float* t, const float* rate, float dt, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) t[i] += dt * rate[i];
}
