// A parameter of each kind that C wrappers pass differently.
enum class Mode : unsigned char { add = 1, subtract = 200 };

struct Table {
  char tag;
  const float* weights;
  float2 range;
};

__constant__ float stencil[2][2];
__device__ int counter;

__global__ void axpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

__global__ void add_nearby(const float* from, const int* distance, float* sum) { *sum += from[*distance]; }

__global__ void add_last(const float* end, float* sum) { *sum += end[-1]; }

__global__ void echo(double* out, signed char small, unsigned long long big, double real, bool flag,
                     Mode mode, Table table, const float* optional) {
  const double values[] = {1.0 * small,
                           1.0 * (big >> 60),
                           real,
                           1.0 * flag,
                           1.0 * static_cast<int>(mode),
                           table.weights[table.tag] + table.range.y,
                           optional == nullptr ? -1 : *optional};
  for (int i = 0; i < 7; ++i) out[i] = values[i];
}

__global__ void shape(int* out) {
  extern __shared__ int scratch[];
  const unsigned values[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z};
  for (int i = 0; i < 6; ++i) out[i] = values[i];
  if (out[6] != 0) scratch[out[6]] = 1;
}

__global__ void count() { counter += stencil[1][0]; }

__global__ void pick(int* out, int) { *out = 1; }
__global__ void pick(int* out, float) { *out = 2; }

struct Range {
  float from = -1, to = 1;
};
struct Slot {
  int key, value;
};
__global__ void widen(Range* range) { range->to += 1; }
__global__ void vacate(Slot* slots, size_t count) { slots[count - 1].key = 0; }

namespace fluid {
template <class T, int N>
__global__ void advect(T* out) {
  *out = N;
}
template __global__ void advect<int, -3>(int*);
}  // namespace fluid
