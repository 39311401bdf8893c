// format1.hpp and format1.cpp are this file in the first table format. Never generate them again: they stand for
// what users have checked in.
enum class Sign : signed char { minus = -1, plus = 1 };

struct Term {
  Sign sign;
  float2 range;
  const float* base;
};

__constant__ float gain;

extern "C" __global__ void combine(float* out, Term term) {
  *out = *term.base + gain * static_cast<int>(term.sign) * term.range.y;
}

template <class T>
__global__ void store(float* out, T value) {
  *out = value;
}
template __global__ void store(float*, int);
template __global__ void store(float*, float);

__global__ void refused(float& out) { out = 0; }
