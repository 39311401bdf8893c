// Seeded random kernels on two-dimensional fields.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include <ptxbind/ptxbind.hpp>

namespace ptxbind::test {

/// Each takes (T* out, T* a, T* b, int nx, int ny, float s).
struct FieldKernel {
  enum class Job : std::uint8_t {
    map,        ///< out from the same element of out, a and b
    stencil,    ///< out from other elements of a, which must be another buffer
    edge,       ///< one edge of out from the line beside it
    block_sum,  ///< out from each block's elements of a, or from others
    grid_sum,   ///< the same, with a loop over the field
  };

  enum class Layout : std::uint8_t {
    row,
    tiles,
    transposed_tiles,
    inner_tiles,    ///< with no threads for the edges
    boxes,          ///< tiles, with the component along z
    folded_row,     ///< a row whose blocks are numbered along x and y
    strided_row,    ///< any grid
    strided_tiles,  ///< any grid
    lines,          ///< a thread for each x, or for each y
  };

  std::string name{};
  Job job = Job::map;
  Layout layout = Layout::row;
  int elements_a_thread = 1;
  int block = 0;              ///< the only width that it works with, if there is one
  bool needs_shared = false;  ///< an element of dynamic shared memory for each thread
  bool forbids_aliases = false;
  std::string source{};
};

enum class FieldScalar : std::uint8_t { f32, f64, u32, i16, u8 };

/// Kernels for one type of field.
struct FieldKernels {
  Module module;
  std::vector<FieldKernel> all{};
  FieldScalar scalar = FieldScalar::f32;
  int components = 1;
};

/// Written as PTX.
FieldKernels ptx_field_kernels(std::mt19937& random, std::size_t count);

/// Written in CUDA's usual idioms and compiled by nvcc, with `count` for each of some types.
std::vector<FieldKernels> cuda_field_kernels(std::mt19937& random, std::size_t count);

}  // namespace ptxbind::test
