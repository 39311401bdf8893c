// Seeded random kernels, as PTX, for comparing batches with plain launches.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include <ptxbind/ptxbind.hpp>

namespace ptxbind::test {

/// Every kernel takes (float* out, float* a, float* b, int n, int k, float s), or the same in another
/// wrapping. The kind tells which arguments would make it race.
enum class KernelKind : std::uint8_t {
  elementwise,   ///< out[i] from out[i], a[i] and b[i]; b may be null
  broadcast,     ///< out[i] from a[i] and b[0]
  stencil,       ///< out[i] from a[i - 1] and a[i + 1]
  atomic,        ///< adds to out[i % 8]
  shared,        ///< reverses each block's elements through shared memory
  strided,       ///< a grid-stride loop
  position,      ///< stores where its thread is in the grid
  get_variable,  ///< out[i] from a[i] and a module variable
  set_variable,  ///< the module variable from a[0]
  in_struct,     ///< elementwise, with its pointers inside a struct
  loads_pointer  ///< elementwise, with `out` loaded from the table that it is given
};

struct RandomKernel {
  KernelKind kind;
  Kernel kernel;
  bool uses_y_and_z;  ///< whether its index counts all three axes of the grid
};

/// All in one module, whose variable is `float state`.
std::vector<RandomKernel> random_kernels(std::mt19937& random, std::size_t count);

}  // namespace ptxbind::test
