// A launch's accesses through its pointers, with their addresses as formulas.
#pragma once

#include <compare>
#include <optional>
#include <vector>

#include "ir/analysis/indices.hpp"

namespace ptxbind::ir {

/// `stride * number + offset`
struct Line {
  std::int64_t stride = 0;
  std::int64_t offset = 0;
  auto operator<=>(const Line&) const = default;  // NOLINT(modernize-use-nullptr): false alarm
};

/// Empty unless the expression is a multiple of `number` plus a constant, with a stride that fits 32 bits.
std::optional<Line> along(const IndexExpression& expression, const IndexExpression& number);

/// The sum of the thread's indices, each times its factor.
IndexExpression weighted_indices(const std::array<std::int64_t, axis_count>& factors, const Shape& shape);

/// A block's place in its grid, and a thread's place among all, with x running fastest.
IndexExpression block_number(const Shape& shape);
IndexExpression thread_number(const Shape& shape);

/// The bytes that one instruction moves for the thread with each number.
struct Element {
  Line start{};
  std::int64_t size = 0;
  std::size_t lanes = 1;
  auto operator<=>(const Element&) const = default;  // NOLINT(modernize-use-nullptr): false alarm
};

/// Where an operation stands in its kernel.
using SitePosition = std::pair<BlockId, std::size_t>;

struct Site {
  const Operation* operation = nullptr;
  SitePosition position{no_block, 0};  ///< no block in a callee
  std::size_t pointer = 0;             ///< its place in the list
  bool reads = false;
  bool writes = false;
  std::int64_t size = 0;
  std::optional<IndexExpression> offset{};  ///< in bytes from the pointer
  std::optional<Element> element{};         ///< if that follows the thread's number
};

/// It points into the program. Refuses a kernel whose accesses cannot be traced.
struct Sites {
  Sites(const Program& program, const Shape& shape, std::span<const Constant> constants,
        std::span<const Slot> pointers);

  /// Of an expression, in the threads that make this access.
  Range range(const Site& site, const IndexExpression& expression);

  /// The site's offset in those threads, if it moves with `number`.
  std::optional<Line> line(const Site& site, const IndexExpression& number);

  Indices indices;
  std::vector<Site> all;        ///< but for those that no thread gets to
  bool uses_variables = false;  ///< of its module
};

}  // namespace ptxbind::ir
