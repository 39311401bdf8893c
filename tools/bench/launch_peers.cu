#include "launch_peers.hpp"
#include "scale_add.cu"

void launch_with_chevrons(int count, CUstream_st* stream, float* out, const float* x, const float* y, int n) {
  for (int i = 0; i < count; ++i) scale_add<<<1, 256, 0, stream>>>(out, x, 1, y, 2, n);
}
