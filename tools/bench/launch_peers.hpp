#pragma once

struct CUstream_st;

/// Launches the kernel of scale_add.cu `count` times with `<<<>>>`.
void launch_with_chevrons(int count, CUstream_st* stream, float* out, const float* x, const float* y, int n);
