// The inner product in one launch. Each block leaves a partial sum, and the block that finishes last adds
// those up in the order of their indices. So the result does not depend on timing, strides or alignment.
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "number.cuh"
#include "parameters.hpp"

using namespace ptxbind::bundled;

/// Only a few products are added as floats before they join a double, so the error does not grow with n.
template <class Real, int parts>
using Sum = std::conditional_t<std::is_same_v<Real, float>, Number<double, parts>, Factor<Real, parts>>;

constexpr int warp_threads = 32;

template <class Wide, int parts>
__device__ void sum_over_warp(Number<Wide, parts>& sum) {
  for (int distance = warp_threads / 2; distance > 0; distance /= 2) {
    for (Wide& part : sum.part) part += __shfl_down_sync(~0U, part, distance);
  }
}

/// Leaves the block's total with thread 0. Two calls need a barrier between them.
template <class Total>
__device__ void sum_over_block(Total& sum) {
  __shared__ Total warp_sums[sum_block / warp_threads];
  sum_over_warp(sum);
  if (threadIdx.x % warp_threads == 0) warp_sums[threadIdx.x / warp_threads] = sum;
  __syncthreads();
  if (threadIdx.x >= warp_threads) return;
  sum = threadIdx.x < sum_block / warp_threads ? warp_sums[threadIdx.x] : Total{};
  sum_over_warp(sum);
}

/// Leaves the grid's total with one thread, and tells it so. `finished` is zero before and after.
template <class Wide, int parts>
__device__ bool sum_over_grid(Number<Wide, parts>& sum, volatile Wide* partials, unsigned* finished) {
  static_assert(sum_max_blocks <= sum_block, "a thread collects one partial sum");
  __shared__ bool last;
  sum_over_block(sum);
  if (gridDim.x == 1) return threadIdx.x == 0;

  if (threadIdx.x == 0) {
    sum.store(partials + blockIdx.x * parts);
    __threadfence();
    last = atomicInc(finished, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (!last) return false;
  sum = {};
  if (threadIdx.x < gridDim.x) sum = sum.load(partials + threadIdx.x * parts);
  sum_over_block(sum);
  return threadIdx.x == 0;
}

/// The consecutive elements that a thread takes at a time.
template <class Real, int parts>
struct Elements {
  static constexpr int count = sum_pack_bytes / (sizeof(Real) * parts);
  Real reals[count * parts];

  template <bool packed>
  __device__ static Elements load(const Real* values, std::int64_t stride, std::int64_t first) {
    Elements elements;
    if constexpr (packed) {
      static_assert(sizeof(uint4) == sum_pack_bytes);
      const uint4 bytes = *reinterpret_cast<const uint4*>(values + first * parts);
      memcpy(&elements, &bytes, sizeof(bytes));
    } else {
#pragma unroll
      for (int i = 0; i < count * parts; ++i)
        elements.reals[i] = values[(first + i / parts) * stride + i % parts];
    }
    return elements;
  }

  __device__ Factor<Real, parts> operator[](int i) const {
    return Factor<Real, parts>::load(reals + i * parts);
  }
};

/// This thread's share of the whole tiles. A tile is `sum_packs` loads by each thread of a block.
template <class Real, int parts, bool skip_nans, bool packed>
__device__ Sum<Real, parts> sum_tiles(const Real* x, const Real* y, const Products& products,
                                      std::uint64_t tiles) {
  using Pack = Elements<Real, parts>;
  Sum<Real, parts> sum{};
#pragma unroll 1
  for (std::uint64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    Factor<Real, parts> few{};
#pragma unroll
    for (int pack = 0; pack < sum_packs; ++pack) {
      const std::int64_t first = ((tile * sum_packs + pack) * sum_block + threadIdx.x) * Pack::count;
      const Pack xs = Pack::template load<packed>(x, products.x_stride, first);
      const Pack ys = Pack::template load<packed>(y, products.y_stride, first);
#pragma unroll
      for (int i = 0; i < Pack::count; ++i) few.template add_product<skip_nans>(xs[i], ys[i]);
    }
    sum.add(few);
  }
  return sum;
}

/// Writes the sum of x*y to `z`, or adds it to `z`. `packed` promises that both inputs are contiguous and
/// aligned to a pack.
template <class Real, int parts, bool skip_nans>
__global__ void __launch_bounds__(sum_block, 2)
    sum_products(Real* z, const Real* x, const Real* y, Products products, bool packed, bool add_to_z,
                 void* partials, unsigned* finished) {
  using Value = Factor<Real, parts>;
  constexpr int tile_elements = sum_block * sum_packs * Elements<Real, parts>::count;
  const std::uint64_t tiles = products.count / tile_elements;
  auto sum = packed ? sum_tiles<Real, parts, skip_nans, true>(x, y, products, tiles)
                    : sum_tiles<Real, parts, skip_nans, false>(x, y, products, tiles);

  // Less than a tile is left, and the whole grid shares it.
  const std::int64_t count = products.count;
#pragma unroll 1
  for (std::int64_t i = tiles * tile_elements + blockIdx.x * sum_block + threadIdx.x; i < count;
       i += gridDim.x * sum_block) {
    Value product{};
    product.template add_product<skip_nans>(Value::load(x + i * products.x_stride),
                                            Value::load(y + i * products.y_stride));
    sum.add(product);
  }

  using Wide = std::remove_extent_t<decltype(sum.part)>;
  if (!sum_over_grid(sum, static_cast<Wide*>(partials), finished)) return;
  if (add_to_z) sum.add(Value::load(z));
  sum.store(z);
}

#define INSTANTIATE(Real, parts, skip_nans)                                                                \
  template __global__ void sum_products<Real, parts, skip_nans>(Real*, const Real*, const Real*, Products, \
                                                                bool, bool, void*, unsigned*)

FOR_EACH_ELEMENT_TYPE(INSTANTIATE);
