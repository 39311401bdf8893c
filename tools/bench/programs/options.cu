// Monte Carlo pricing of an Asian option under Heston's model of volatility.
struct Market {
  float spot, strike, rate, variance, reversion, volatility_of_variance, correlation, dt;
};

__global__ void start_paths(float* price, float* variance, float* total, Market m, int paths) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < paths) price[i] = m.spot, variance[i] = m.variance, total[i] = 0;
}

__device__ float uniform(unsigned& state) {
  state ^= state << 13;
  state ^= state >> 17;
  state ^= state << 5;
  return ((state >> 8) + 1) * (1.0f / 16777216.0f);
}

__global__ void draw_normals(unsigned* states, float* z1, float* z2, int paths) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= paths) return;
  unsigned state = states[i];
  float radius = sqrtf(-2.0f * logf(uniform(state))), angle = 2.0f * uniform(state);
  z1[i] = radius * cospif(angle);
  z2[i] = radius * sinpif(angle);
  states[i] = state;
}

__global__ void evolve(float* price, float* variance, float* total, const float* z1, const float* z2,
                       Market m, int paths) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= paths) return;
  float v = fmaxf(variance[i], 0.0f), spread = sqrtf(v * m.dt);
  float w = m.correlation * z1[i] + sqrtf(1.0f - m.correlation * m.correlation) * z2[i];
  price[i] *= expf((m.rate - 0.5f * v) * m.dt + spread * z1[i]);
  variance[i] += m.reversion * (m.variance - v) * m.dt + m.volatility_of_variance * spread * w;
  total[i] += price[i];
}

__global__ void pay_off(const float* total, float* value, Market m, int dates, int paths) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < paths) value[i] = expf(-m.rate * m.dt * dates) * fmaxf(total[i] / dates - m.strike, 0.0f);
}

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
  return value;
}

__global__ void sum(const float* in, float* out, int n) {
  __shared__ float warps[32];
  float value = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) value += in[i];
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x < 32) {
    value = warp_sum(threadIdx.x < blockDim.x / 32 ? warps[threadIdx.x] : 0.0f);
    if (threadIdx.x == 0) out[blockIdx.x] = value;
  }
}
