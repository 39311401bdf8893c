// The loop that every element-wise kernel shares. A warp's accesses are consecutive and each thread has
// several in flight, which reaches the speed of vector loads without needing their alignment.
#pragma once

#include <cstdint>

template <int items, class Index, class Read, class Write, class Wanted>
__device__ void read_then_write(Index first, Read read, Write write, Wanted wanted) {
  decltype(read(first)) values[items];
#pragma unroll
  for (int item = 0; item < items; ++item) {
    const Index i = first + item * blockDim.x;
    if (wanted(i)) values[item] = read(i);
  }
#pragma unroll
  for (int item = 0; item < items; ++item) {
    const Index i = first + item * blockDim.x;
    if (wanted(i)) write(i, values[item]);
  }
}

/// Calls `write(i, read(i))` for this thread's `items` of `count` elements. The grid starts `lead` elements
/// before the first, which lets the host put the warps on cache lines.
template <int items, class Index, class Read, class Write>
__device__ void for_each_element(Index count, Read read, Write write, Index lead = 0) {
  const Index tile = Index{blockIdx.x} * (blockDim.x * items) - lead;  // Wraps past `count` before the first.
  if (items > 1 && tile < count && count - tile >= blockDim.x * items) {
    // With no branch between them, the elements share the work that depends on scalars alone.
    read_then_write<items>(tile + threadIdx.x, read, write, [](Index) { return true; });
  } else {
    read_then_write<items>(tile + threadIdx.x, read, write, [=](Index i) { return i < count; });
  }
}
