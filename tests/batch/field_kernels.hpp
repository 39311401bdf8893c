// Seeded random kernels on two-dimensional fields, for the passes that join launches of different shapes.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include <ptxbind/ptxbind.hpp>

namespace ptxbind::test {

/// Each takes (float* out, float* a, float* b, int nx, int ny, float s).
struct FieldKernel {
  enum class Job : std::uint8_t {
    map,        ///< out from the same element of out, a and b
    stencil,    ///< out from other elements of a, which must be another buffer
    edge,       ///< one edge of out from the line beside it
    block_sum,  ///< out[block] from that block's elements of a, or from others
    grid_sum,   ///< the same, with a grid-stride loop
  };
  enum class Layout : std::uint8_t { row, tiles, transposed_tiles };

  Job job = Job::map;
  Layout layout = Layout::row;
  int elements_a_thread = 1;
  Kernel kernel;
};

std::vector<FieldKernel> field_kernels(std::mt19937& random, std::size_t count);

}  // namespace ptxbind::test
