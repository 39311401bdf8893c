// Kernels that use the CUDA language alone. They are built optimised and with -G.
#include <cassert>
#include <cstdio>

namespace {

__device__ int global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

struct Triple {
  char small;
  double large;
  int items[3];
};

__device__ __noinline__ Triple rotate(Triple triple, int by) {
  return {triple.small,
          triple.large * 2,
          {triple.items[by % 3], triple.items[(by + 1) % 3], triple.items[(by + 2) % 3]}};
}

__device__ __noinline__ void add_through(int* anywhere, int amount) { *anywhere += amount; }

struct Shape {
  __device__ virtual int area(int side) const = 0;
};
struct Square : Shape {
  __device__ int area(int side) const override { return side * side; }
};
struct Triangle : Shape {
  __device__ int area(int side) const override { return side * side / 2; }
};

__device__ int twice(int x) { return 2 * x; }
__device__ int negated(int x) { return -x; }

}  // namespace

__device__ int (*operations[2])(int) = {twice, negated};
__constant__ int primes[5] = {2, 3, 5, 7, 11};
__device__ int offsets[3] = {100, 200, 300};
__device__ int* middle_offset = &offsets[1];

extern "C" {

__global__ void coordinates(int* out) {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const int index = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[index] = index;
}

__global__ void collatz(int* steps) {
  int count = 0;
  for (unsigned long long n = global_index() + 1; n != 1; ++count) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  steps[global_index()] = count;
}

__global__ void recurse(int* out) { out[global_index()] = fibonacci(global_index() % 12); }

__global__ void pass_structs(int* out) {
  const int i = global_index();
  const Triple result = rotate({7, 0.5 * i, {10, 20, 30}}, i);
  out[i] = result.small + static_cast<int>(result.large) + result.items[0];
}

__global__ void call_indirectly(int* out) {
  const int i = global_index();
  const Square square;
  const Triangle triangle;
  const Shape* volatile shape = i % 3 == 0 ? static_cast<const Shape*>(&square) : &triangle;
  out[i] = operations[i % 2](shape->area(i));
}

__global__ void use_every_space(int* out) {
  __shared__ int fixed[64];
  extern __shared__ int dynamic[];
  int own[8];
  const int i = global_index();
  for (int k = 0; k < 8; ++k) own[k] = k;
  fixed[threadIdx.x] = 1000;
  dynamic[threadIdx.x] = 2000;
  out[i] = 3000;
  int* const places[] = {&own[i % 8], &fixed[threadIdx.x], &dynamic[threadIdx.x], &out[i]};
  add_through(places[i % 4], primes[i % 5]);
  out[i] = *places[i % 4] + *middle_offset;
}

__global__ void reverse_vectors(const float4* in, float4* out) {
  const float4 value = __ldcs(&in[global_index()]);
  __stcs(&out[global_index()], make_float4(value.w, value.z, value.y, value.x));
}

// The last block to finish adds up the others' sums.
__global__ void sum(const int* in, int count, int* partial, unsigned* finished, int* total) {
  __shared__ int warp_sums[32];
  __shared__ bool is_last;
  int value = global_index() < count ? in[global_index()] : 0;
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(~0U, value, distance);
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (unsigned warp = 1; warp < blockDim.x / 32; ++warp) value += warp_sums[warp];
    partial[blockIdx.x] = value;
    __threadfence();
    is_last = atomicInc(finished, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  for (unsigned block = threadIdx.x; is_last && block < gridDim.x; block += blockDim.x)
    atomicAdd(total, __ldcg(&partial[block]));
}

__global__ void count_under_lock(int* lock, volatile int* counter) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  *counter = *counter + 1;
  __threadfence();
  atomicExch(lock, 0);
}

__global__ void shuffle_on_both_sides(int* out) {
  const int i = threadIdx.x;
  if (i % 2 == 0) {
    out[i] = __shfl_xor_sync(~0U, i * 10, 1);
  } else {
    out[i] = -__shfl_xor_sync(~0U, i * 100, 1) - 1;
  }
}

__global__ void vote_after_exits(unsigned* out) {
  if (threadIdx.x >= 40) return;
  const unsigned members = threadIdx.x < 32 ? ~0U : 0xffU;
  out[threadIdx.x] = __ballot_sync(members, threadIdx.x % 4 == 0) + __syncthreads_count(threadIdx.x % 2);
}

// Warp 1 produces and warp 0 consumes, through two named barriers.
__global__ void hand_over(int* out) {
  __shared__ int box[32];
  const int lane = threadIdx.x % 32;
  for (int round = 0; round < 4; ++round) {
    if (threadIdx.x >= 32) {
      box[lane] = round * 32 + lane;
      asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      out[round * 32 + lane] = box[lane];
      asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
}

__global__ void evaluate(const double* x, double* out) {
  const double a = x[global_index()];
  const auto f = static_cast<float>(a);
  double* results = out + 8 * global_index();
  results[0] = pow(a, 1.7);
  results[1] = sin(a * 1e6);
  results[2] = log(a) + exp(a);
  results[3] = erf(a) + atan(a);
  results[4] = powf(f, 1.7F);
  results[5] = cosf(f);
  results[6] = logf(f) + expf(f);
  results[7] = cbrtf(f) + tanhf(f);
}

__global__ void use_heap(int* out) {
  const int count = global_index() % 7 + 1;
  int* volatile values = static_cast<int*>(malloc(count * sizeof(int)));
  for (int k = 0; k < count; ++k) values[k] = k + 1;
  for (int k = 0; k < count; ++k) out[global_index()] += values[k];
  free(values);
}

__global__ void use_stack(int* out) {
  const int count = global_index() % 7 + 1;
  int* volatile values = static_cast<int*>(alloca(count * sizeof(int)));
  for (int k = 0; k < count; ++k) values[k] = k + 1;
  for (int k = 0; k < count; ++k) add_through(&out[global_index()], values[k]);
}

__global__ void wait_a_while(long long* elapsed) {
  const long long start = clock64();
  while (clock64() - start < 10000) __nanosleep(100);
  *elapsed = clock64() - start;
}

__global__ void greet(int number, double real) {
  printf("[%d|%5.2f|%s|%llx|%c|%-4u|100%%]\n", number, real, "text", 0x123456789abULL, 'x', 7U);
}

__global__ void insist(int limit) { assert(global_index() < limit); }

__global__ void poke(int* out, int index) {
  if (blockIdx.x == 1 && threadIdx.x == 5) out[index] = 1;
}
}
