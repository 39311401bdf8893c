// Runs a launch whose threads do not cooperate in another shape: a row of threads, in which each has the
// number of the element that it writes. Launches of any shapes then agree on who has which element.
#pragma once

#include <vector>

#include "ir/analysis/access_pattern.hpp"
#include "ir/passes/stage_editor.hpp"

namespace ptxbind::ir {

/// Rows of elements with gaps between them, such as the inner part of a padded array.
struct Window2d {
  std::int64_t word = 0;  ///< the bytes of an element; the others count elements
  std::int64_t width = 0;
  std::int64_t pitch = 0;
  std::int64_t rows = 0;
  auto operator<=>(const Window2d&) const = default;  // NOLINT(modernize-use-nullptr): false alarm
};

/// Whether threads are numbered as the elements that they store, or with no gaps if any access has none.
enum class RowOrder : bool { of_stores, without_gaps };

/// Where a launch's threads lie in a row. Those that its bounds check sends away at once may be left out.
struct Numbering {
  /// An index, or the thread's and the block's on one axis together.
  struct Dimension {
    std::vector<std::size_t> axes{};  ///< the faster first
    std::int64_t step = 1;
    std::int64_t width = 1;
  };

  struct Pointer {
    std::int64_t stride = 0;  ///< in bytes from one number to the next; 0 if no access follows the numbers
    std::optional<ByteRange> covered{};  ///< bytes that the launch stores, whatever its data
    std::optional<Window2d> window{};  ///< at the pointer, if an access has an element of one for each thread
  };

  std::vector<Dimension> dimensions{};  ///< the fastest first
  IndexExpression number{};             ///< of a thread
  std::int64_t end = 1;                 ///< past the last number
  bool passes_bounds_check = false;     ///< every thread that has a number does
  bool is_dense = false;                ///< each number from the first to the last has a thread
  std::vector<Pointer> pointers{};      ///< for each of the stage's
};

/// Refuses a launch that must keep its shape.
Numbering number_threads(const Stage& stage, RowOrder order = RowOrder::of_stores);

inline constexpr std::uint32_t usual_block = 256;

/// A number must fit a signed register, with room to round it up to whole blocks.
inline constexpr std::int64_t most_threads_in_a_row = INT32_MAX - 1024;

Shape row_of(std::int64_t threads, std::uint32_t block = usual_block);

/// The same work, in a row that reaches `numbering.end`.
Stage flattened(const Stage& stage, const Numbering& numbering, const Shape& row);

/// Computes the thread's number in a row.
Value number_in_row(StageEditor& editor, const Shape& row);

}  // namespace ptxbind::ir
