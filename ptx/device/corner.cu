// Copies between an array and the corner of a larger one. Threads are laid over the smaller array as one
// line, so that no shape leaves any of them idle.
#include <cstdint>

#include "divide.cuh"
#include "elementwise.cuh"
#include "parameters.hpp"

using ptxbind::bundled::Corner;
using ptxbind::bundled::corner_items;

template <class Index>
__device__ Index padded_index(Index i, const Corner& corner) {
  const Index rows = divide(i, corner.by_x);
  const Index layers = divide(rows, corner.by_y);
  return i + rows * static_cast<Index>(corner.row_gap) + layers * static_cast<Index>(corner.layer_gap);
}

template <class Index>
__global__ void copyunpad(float* dst, const float* padded, Corner corner) {
  for_each_element<corner_items>(
      static_cast<Index>(corner.cells), [&](Index i) { return padded[padded_index(i, corner)]; },
      [&](Index i, float value) { dst[i] = value; }, static_cast<Index>(corner.lead));
}

template <class Index>
__global__ void copypad(float* padded, const float* src, Corner corner) {
  for_each_element<corner_items>(
      static_cast<Index>(corner.cells), [&](Index i) { return src[i]; },
      [&](Index i, float value) { padded[padded_index(i, corner)] = value; },
      static_cast<Index>(corner.lead));
}

template __global__ void copyunpad<std::uint32_t>(float*, const float*, Corner);
template __global__ void copyunpad<std::uint64_t>(float*, const float*, Corner);
template __global__ void copypad<std::uint32_t>(float*, const float*, Corner);
template __global__ void copypad<std::uint64_t>(float*, const float*, Corner);
