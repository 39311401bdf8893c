// The names that the manual's C++ fragments use without declaring them.
#pragma once

#include <array>
#include <iostream>
#include <string>
#include <vector>

#include <ptxbind/kernels.hpp>
#include <ptxbind/ptxbind.hpp>

#include "axpy.hpp"
#include "madd2.hpp"

extern int n, nx, ny, nz;
extern float dt, wx, wy, wz;
extern std::vector<float> host, time_steps;
extern std::string ptx_text;
extern ptxbind::Buffer<float> x, y, v, mask, dst, src1, src2, bx, by, bz, mx, my, mz, table;
extern ptxbind::Buffer<std::uint8_t> regions;
extern ptxbind::Stream stream;
extern ptxbind::Batch batch;
extern ptxbind::Launch launch;

void generate_noise(CUstream_st* native, float* out);
void transform(CUstream_st* native, const float* in, float* out);

using ptxbind::bundled::addexchange;
