// Kernels that are hard to name or to choose among. Each reports which one ran.
#include "common.cuh"

__global__ void pick(int* out, int) { *out = 1; }
__global__ void pick(int* out, float) { *out = 2; }
__global__ void pick(int* out, long) { *out = 3; }
__global__ void pick(int* out, double) { *out = 4; }
__global__ void pick(int* out, Edge) { *out = 5; }
__global__ void pick(int* out, wchar_t) { *out = 6; }
__global__ void pick(int* out, const int& refused, int) { *out = refused; }

__global__ void reads(int* out, float*) { *out = 1; }
__global__ void reads(int* out, const float*) { *out = 2; }
__global__ void reads(int* out, const void*) { *out = 3; }

__global__ void pair(int* out, short, short) { *out = 1; }
__global__ void pair(int* out, float, float) { *out = 2; }

// Instances come from --instantiate.
namespace fluid {
inline namespace current {
template <class T, int N>
__global__ void advect(T* out, T step) {
  *out = step * N;
}
}  // namespace current
extern "C" __global__ void in_namespace(int* out, Mesh mesh) { *out = mesh.cells[1]; }
}  // namespace fluid

template <class T>
__global__ void width(int* out, T) {
  *out = sizeof(T);
}
template __global__ void width(int*, char);
template __global__ void width(int*, int);
template __global__ void width(int*, double);
template __global__ void width(int*, float4);

struct Doubling {
  __device__ static int apply(int x) { return 2 * x; }
};
template <class Operation, Edge edge, bool negate, unsigned long long big>
__global__ void tagged(int* out) {
  *out = Operation::apply(static_cast<int>(edge)) * (negate ? -1 : 1) + (big >> 63);
}
template __global__ void tagged<Doubling, Edge::periodic, true, ~0ULL>(int*);
template __global__ void tagged<Doubling, Edge::open, false, 0>(int*);

template <class... Terms>
__global__ void total(int* out, Terms... terms) {
  *out = (terms + ... + 0);
}
template __global__ void total(int*);
template __global__ void total(int*, int);
template __global__ void total(int*, int, short);

template <class T>
struct Traits {
  using Bundle = Tuple<T, 2>;
};
template <class T>
__global__ void dependent(T* out, typename Traits<T>::Bundle bundle) {
  *out = bundle.items[1];
}
template __global__ void dependent<int>(int*, Tuple<int, 2>);

__device__ int triple(int x) { return 3 * x; }
template <int (*function)(int)>
__global__ void call(int* out) {
  *out = function(4);
}
template __global__ void call<triple>(int*);

namespace {
struct Local {
  int value;
};
__global__ void anonymous(int* out, Local local) { *out = local.value; }
}  // namespace

template <class T>
static __global__ void implicit(T* out) {
  *out = 9;
}
void host_code(int* out) {
  implicit<<<1, 1>>>(out);
  anonymous<<<1, 1>>>(out, {1});
}

extern "C" __global__ void concept(int* launch, int requires, int std, int ptxbind, int, int param_4) {
  // clang-format off
  *launch = requires + std + ptxbind + param_4;
  // clang-format on
}
extern "C" __global__ void calls_module(int* out) { *out = 1; }
struct blur {
  int radius;
};
__global__ void blur(int* out, struct blur settings) { *out = settings.radius; }

#if __CUDA_ARCH__ < 800
extern "C" __global__ void only_old(int* out) { *out = 75; }
#else
extern "C" __global__ void only_new(int* out, Tuple<char, 5> tuple) { *out = tuple.items[4]; }
#endif

namespace other {
__global__ void init(int* out, Mesh m) { *out = -m.cells[0]; }
}  // namespace other
extern "C" __global__ void init(int* out, Mesh m, Tuple<short, 3>) { *out = -m.cells[0]; }

// The compiler's debug information leaves out a large struct that is never read.
struct Weights {
  float values[200];
};
struct Counts {
  int values[200];
};
__global__ void skips(int* out, Weights, const Counts counts, Mesh mesh, Tuple<int, 90>, int index) {
  *out = counts.values[index] + mesh.cells[0];
}
extern "C" __global__ void skips_last(int* out, const Weights) { *out = 3; }
