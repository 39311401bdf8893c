// The six-neighbour exchange field. A thread takes a run of cells along x and issues all of its loads before
// it looks at any, so it waits for memory once. The caches serve the neighbours.
#include <cstdint>

#include "divide.cuh"
#include "pack.cuh"
#include "parameters.hpp"

using ptxbind::bundled::exchange_block;
using ptxbind::bundled::exchange_run;
using ptxbind::bundled::Stencil;
using ptxbind::bundled::StencilAxis;

struct Cell {
  float x, y, z;
  unsigned region;

  __device__ bool empty() const { return __fmaf_rn(z, z, __fmaf_rn(x, x, __fmul_rn(y, y))) == 0; }
};

template <int width>
struct Run {
  Pack<float, width> x, y, z;
  Pack<std::uint8_t, width> regions;

  __device__ Cell operator[](int i) const { return {x[i], y[i], z[i], regions[i]}; }
};

struct Magnet {
  const float *x, *y, *z;
  const std::uint8_t* regions;

  template <int width, class Index>
  __device__ Run<width> load(Index i) const {
    using Floats = Pack<float, width>;
    return {Floats::load(x + i), Floats::load(y + i), Floats::load(z + i),
            Pack<std::uint8_t, width>::load(regions + i)};
  }
};

/// The neighbours of cell `i`, which is at `position` on an axis whose cells lie `step` apart. At an open
/// edge a cell is its own neighbour, and so feels nothing.
template <class Index>
__device__ Index before(Index i, Index position, Index step, const StencilAxis& axis) {
  return position > 0 ? i - step : i + static_cast<Index>(axis.wrap);
}

template <class Index>
__device__ Index after(Index i, Index position, Index step, const StencilAxis& axis) {
  return position + 1 < static_cast<Index>(axis.cells) ? i + step : i - static_cast<Index>(axis.wrap);
}

/// The sum over one cell's neighbours.
struct Pull {
  Cell cell;
  const float* stiffness;
  float x = 0, y = 0, z = 0;

  __device__ void add(const Cell& neighbour, float weight) {
    const unsigned high = max(cell.region, neighbour.region);
    const unsigned low = min(cell.region, neighbour.region);
    const float coupling = __fmul_rn(stiffness[high * (high + 1) / 2 + low], weight);
    const float factor = neighbour.empty() ? 0 : coupling;
    x = __fmaf_rn(factor, __fsub_rn(neighbour.x, cell.x), x);
    y = __fmaf_rn(factor, __fsub_rn(neighbour.y, cell.y), y);
    z = __fmaf_rn(factor, __fsub_rn(neighbour.z, cell.z), z);
  }
};

/// With a `width` above 1, it must divide the length of a row, and the arrays must be aligned to it.
template <class Index, int width, bool layered>
__global__ void __launch_bounds__(exchange_block, width == 1 ? 8 : 5)
    addexchange(float* __restrict__ bx, float* __restrict__ by, float* __restrict__ bz,
                const float* __restrict__ mx, const float* __restrict__ my, const float* __restrict__ mz,
                const float* __restrict__ saturation, const float* __restrict__ stiffness,
                const std::uint8_t* __restrict__ regions, Stencil stencil) {
  using Floats = Pack<float, width>;
  const auto row_cells = static_cast<Index>(stencil.x.cells);
  const auto layer_cells = static_cast<Index>(stencil.layer_cells);
  const Index i =
      (Index{blockIdx.x} * exchange_block + threadIdx.x) * width - static_cast<Index>(stencil.lead);
  if (i >= static_cast<Index>(stencil.cells)) return;
  const Index row = divide(i, stencil.by_x);
  const Index z = divide(row, stencil.by_y);
  const Index y = row - z * static_cast<Index>(stencil.y.cells);
  const Index x = i - row * row_cells;

  const Magnet magnet{mx, my, mz, regions};
  Floats field_x = Floats::load(bx + i), field_y = Floats::load(by + i), field_z = Floats::load(bz + i);
  const Floats own_saturation = saturation != nullptr ? Floats::load(saturation + i) : Floats{};
  const Run<width> own = magnet.load<width>(i);
  const Cell left = magnet.load<1>(before<Index>(i, x, 1, stencil.x))[0];
  const Cell right = magnet.load<1>(after<Index>(i + width - 1, x + width - 1, 1, stencil.x))[0];
  const Run<width> front = magnet.load<width>(before(i, y, row_cells, stencil.y));
  const Run<width> back = magnet.load<width>(after(i, y, row_cells, stencil.y));
  Run<width> below{}, above{};
  if constexpr (layered) {
    below = magnet.load<width>(before(i, z, layer_cells, stencil.z));
    above = magnet.load<width>(after(i, z, layer_cells, stencil.z));
  }

#pragma unroll
  for (int k = 0; k < width; ++k) {
    Pull pull{own[k], stiffness};
    pull.add(k > 0 ? own[k - 1] : left, stencil.weight_x);
    pull.add(k + 1 < width ? own[k + 1] : right, stencil.weight_x);
    pull.add(front[k], stencil.weight_y);
    pull.add(back[k], stencil.weight_y);
    if constexpr (layered) {
      pull.add(below[k], stencil.weight_z);
      pull.add(above[k], stencil.weight_z);
    }
    const float ms = __fmul_rn(saturation != nullptr ? own_saturation[k] : 1, stencil.saturation_factor);
    const float scale = ms == 0 ? 0 : __frcp_rn(ms);
    const bool empty = own[k].empty();
    field_x[k] = empty ? field_x[k] : __fmaf_rn(pull.x, scale, field_x[k]);
    field_y[k] = empty ? field_y[k] : __fmaf_rn(pull.y, scale, field_y[k]);
    field_z[k] = empty ? field_z[k] : __fmaf_rn(pull.z, scale, field_z[k]);
  }
  field_x.store(bx + i);
  field_y.store(by + i);
  field_z.store(bz + i);
}

#define INSTANTIATE(Index, width, layered)                                                              \
  template __global__ void addexchange<Index, width, layered>(float*, float*, float*, const float*,     \
                                                              const float*, const float*, const float*, \
                                                              const float*, const std::uint8_t*, Stencil)

INSTANTIATE(std::uint32_t, exchange_run, false);
INSTANTIATE(std::uint32_t, exchange_run, true);
INSTANTIATE(std::uint32_t, 1, false);
INSTANTIATE(std::uint32_t, 1, true);
INSTANTIATE(std::uint64_t, 1, false);
INSTANTIATE(std::uint64_t, 1, true);
