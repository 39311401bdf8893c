// A reduction in one launch. Each block leaves a partial total, and the block that finishes last joins those
// in the order of their indices. So the result does not depend on timing, strides or alignment.
//
// A `Total` is plain data with `add(other)`, and adding one that is all zeros changes nothing.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "number.cuh"
#include "parameters.hpp"

using namespace ptxbind::bundled;

constexpr int warp_threads = 32;

/// A total as the words that shuffles and volatile accesses move.
template <class Total>
struct Words {
  static_assert(sizeof(Total) % sizeof(unsigned) == 0 && sizeof(Total) <= reduction_total_bytes);
  static constexpr int count = sizeof(Total) / sizeof(unsigned);
  unsigned word[count];

  __device__ static Words of(const Total& total) {
    Words words;
    memcpy(&words, &total, sizeof(total));
    return words;
  }

  __device__ Total total() const {
    Total total;
    memcpy(&total, this, sizeof(total));
    return total;
  }
};

template <class Total>
__device__ void reduce_warp(Total& total) {
  for (int distance = warp_threads / 2; distance > 0; distance /= 2) {
    auto other = Words<Total>::of(total);
    for (unsigned& word : other.word) word = __shfl_down_sync(~0U, word, distance);
    total.add(other.total());
  }
}

/// Leaves the block's total with thread 0. Two calls need a barrier between them.
template <class Total>
__device__ void reduce_block(Total& total) {
  __shared__ Total warp_totals[reduction_block / warp_threads];
  reduce_warp(total);
  if (threadIdx.x % warp_threads == 0) warp_totals[threadIdx.x / warp_threads] = total;
  __syncthreads();
  if (threadIdx.x >= warp_threads) return;
  total = threadIdx.x < reduction_block / warp_threads ? warp_totals[threadIdx.x] : Total{};
  reduce_warp(total);
}

/// Leaves the grid's total with one thread, and tells it so.
template <class Total>
__device__ bool reduce_grid(Total& total, ReductionScratch* scratch) {
  static_assert(reduction_max_blocks <= reduction_block, "a thread collects one partial total");
  __shared__ bool last;
  reduce_block(total);
  if (gridDim.x == 1) return threadIdx.x == 0;

  auto words = Words<Total>::of(total);
  if (threadIdx.x == 0) {
    volatile unsigned* partial = scratch->partials[blockIdx.x];
    for (int i = 0; i < words.count; ++i) partial[i] = words.word[i];
    __threadfence();
    last = atomicInc(&scratch->finished, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (!last) return false;
  words = {};
  if (threadIdx.x < gridDim.x) {
    const volatile unsigned* partial = scratch->partials[threadIdx.x];
    for (int i = 0; i < words.count; ++i) words.word[i] = partial[i];
  }
  total = words.total();
  reduce_block(total);
  return threadIdx.x == 0;
}

/// The consecutive elements that a thread takes at a time.
template <class Real, int parts = 1>
struct Elements {
  static constexpr int count = reduction_pack_bytes / (sizeof(Real) * parts);
  Real reals[count * parts];

  template <bool packed>
  __device__ static Elements load(const Real* values, std::int64_t stride, std::int64_t first) {
    Elements elements;
    if constexpr (packed) {
      static_assert(sizeof(uint4) == reduction_pack_bytes);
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

/// A tile is `packs` loads of `Pack` from each input by each thread of a block.
template <class Pack, int packs>
struct Tile {
  static constexpr int elements = reduction_block * packs * Pack::count;
  std::uint64_t index;

  /// The first element of one of this thread's packs.
  __device__ std::int64_t first(int pack) const {
    return ((index * packs + pack) * reduction_block + threadIdx.x) * Pack::count;
  }
};

template <bool packed, class Reduction>
__device__ void add_tiles(const Reduction& reduction, typename Reduction::Total& total, std::uint64_t tiles) {
#pragma unroll 1
  for (std::uint64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x)
    reduction.template add_tile<packed>(total, {tile});
}

/// Less than a tile is left, and the whole grid shares it. A thread loads several elements before it waits.
template <class Reduction>
__device__ void add_rest(const Reduction& reduction, typename Reduction::Total& total, std::uint64_t first,
                         std::uint64_t count) {
  constexpr int group = 4;
  const unsigned rest = count - first, threads = gridDim.x * reduction_block;
#pragma unroll 1
  for (unsigned i = blockIdx.x * reduction_block + threadIdx.x; i < rest; i += group * threads) {
    typename Reduction::Total terms[group];
#pragma unroll
    for (int k = 0; k < group; ++k) terms[k] = reduction.element(first + min(i + k * threads, rest - 1));
#pragma unroll
    for (int k = 0; k < group; ++k)
      total.add(i + k * threads < rest ? terms[k] : typename Reduction::Total{});
  }
}

/// Leaves the total of `count` elements with one thread, and tells it so. A thread meets its elements in the
/// order of their indices. `packed` promises that the inputs are contiguous and aligned to a pack.
template <class Reduction>
__device__ bool reduce(const Reduction& reduction, typename Reduction::Total& total, std::uint64_t count,
                       bool packed, void* scratch) {
  constexpr int tile_elements = Reduction::Tile::elements;
  const std::uint64_t tiles = count / tile_elements;
  total = {};
  packed ? add_tiles<true>(reduction, total, tiles) : add_tiles<false>(reduction, total, tiles);

  add_rest(reduction, total, tiles * tile_elements, count);
  return reduce_grid(total, static_cast<ReductionScratch*>(scratch));
}
