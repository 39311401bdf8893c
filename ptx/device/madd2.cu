#include <cstdint>

#include "elementwise.cuh"
#include "parameters.hpp"

/// dst = a*x + b*y, with b*y rounded and the rest fused. `dst` may be `x` or `y`.
/// Any launch along x with a thread for every two elements, or more threads, covers the range.
extern "C" __global__ void madd2(float* dst, const float* x, float a, const float* y, float b,
                                 std::uint64_t n) {
  for_each_element<ptxbind::bundled::madd2_items>(
      n, [=](std::uint64_t i) { return make_float2(x[i], y[i]); },
      [=](std::uint64_t i, float2 pair) { dst[i] = __fmaf_rn(pair.x, a, __fmul_rn(pair.y, b)); });
}
