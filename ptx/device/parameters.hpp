// What the kernels and their host functions must agree on: parameter structs and the work of one thread.
// Each parameter costs a launch some time, so the numbers of a kernel travel as one struct. These have
// no padding, because a batch compares arguments byte for byte.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ptxbind::bundled {

/// Division by a multiplication and a shift, for dividends whose top bit is clear.
struct Divisor {
  std::uint64_t multiplier;
  std::uint64_t shift;
};

// An H100 is fastest with about 16 bytes of loads in flight for each thread.
constexpr int madd2_items = 2;
constexpr int corner_items = 4;

/// The corner of a padded array.
struct Corner {
  std::uint64_t cells;
  Divisor by_x;
  Divisor by_y;
  std::uint64_t row_gap;    ///< padding after each row
  std::uint64_t layer_gap;  ///< padding after the last row of each layer
  std::uint64_t lead;       ///< the grid starts this many elements before the first
};

constexpr int exchange_block = 128;
constexpr int exchange_run = 4;  ///< cells that a thread takes where the alignment allows

struct StencilAxis {
  std::uint64_t cells;
  std::uint64_t wrap;  ///< from the first cell to the last if the axis is periodic, else 0
};

struct Stencil {
  StencilAxis x, y, z;
  Divisor by_x;
  Divisor by_y;
  std::uint64_t layer_cells;
  std::uint64_t cells;
  std::uint64_t lead;  ///< the grid starts this many cells before the first
  float weight_x, weight_y, weight_z;
  float saturation_factor;
};

/// A scalar operand is read through its pointer, or if that is null, from here.
struct BinaryJob {
  std::uint64_t count;
  double left;
  double right;
  std::uint64_t lead;  ///< the grid starts this many elements before the first
};

enum class Form { vector_vector, vector_scalar, scalar_vector, scalar_scalar };

template <class T, Form form>
constexpr int binary_items =
    form == Form::scalar_scalar ? 1 : (form == Form::vector_vector ? 8 : 16) / sizeof(T);

/// Powers are bound by arithmetic. On a long vector a thread shares some of it among this many elements.
template <class T>
constexpr int long_power_items = 32 / sizeof(T);

/// The length and strides of a mulsum. Strides count real numbers: a complex number is two.
struct Products {
  std::uint64_t count;
  std::int64_t x_stride;
  std::int64_t y_stride;
  std::int64_t z_stride;
};

template <std::size_t element_size>
constexpr int add_products_items = element_size < 8 ? 8 / element_size : 1;

// A reduction's shape depends on its length and type alone, and so does the order of its additions.
constexpr int reduction_block = 512;
constexpr int reduction_max_blocks = 256;
constexpr int reduction_pack_bytes = 16;
constexpr int reduction_packs = 4;  ///< that a thread loads at a time, from all inputs together
constexpr int reduction_total_bytes = 16;

struct ReductionScratch {
  unsigned partials[reduction_max_blocks][reduction_total_bytes / sizeof(unsigned)];
  unsigned finished;  ///< counts blocks, and is zero before and after a launch
};

/// The elements to search, and how one becomes a key that is highest for the extreme.
struct Search {
  std::uint64_t count;
  std::int64_t stride;
  std::uint64_t kept_bits;  ///< of a float
  std::uint64_t flipped_bits;
  std::uint64_t nan_key;
};

}  // namespace ptxbind::bundled
