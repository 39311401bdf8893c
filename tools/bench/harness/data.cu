// Inputs are made and results are hashed on the GPU, because the large ones would take the host seconds.
__device__ unsigned long long scramble(unsigned long long x) {
  x = (x ^ x >> 31) * 0x9e3779b97f4a7c15ULL;
  x = (x ^ x >> 29) * 0xd1b54a32d192ed03ULL;
  return x ^ x >> 32;
}

template <class T>
__global__ void make_noise(T* values, size_t count, double low, double high, unsigned seed) {
  const size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
  if (i < count) values[i] = low + (high - low) * 0x1p-32 * (scramble(i + ((seed + 1ULL) << 40)) >> 32);
}

// Adds to the hash in `sums[0]`, and to the count of elements that are not finite in `sums[1]`.
template <class T>
__global__ void add_hashes(unsigned long long* sums, const T* values, size_t count) {
  unsigned long long hash = 0;
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const T value = values[i];
    unsigned long long bits = 0;
    memcpy(&bits, &value, sizeof value);
    hash += scramble(bits + scramble(i + 1));
    if (!isfinite(static_cast<double>(value))) atomicAdd(&sums[1], 1);
  }
  atomicAdd(&sums[0], hash);
}
