// Integers as sums of terms, each with a range.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ir/kernel.hpp"
#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// From `low` to `high`, both included. The default is any number.
struct Range {
  static constexpr std::int64_t limit = std::int64_t{1} << 58;  ///< so that sums of a few never overflow

  std::int64_t low = -limit;
  std::int64_t high = limit;

  bool contains(const Range& other) const { return low <= other.low && other.high <= high; }
  bool is_bounded() const { return low > -limit && high < limit; }
  bool operator==(const Range&) const = default;
};

/// The numbers of an integer type. Those of 64 bits are not bounded.
Range range_of(Type type);

using TermId = std::uint32_t;  ///< the first `axis_count` are the thread's indices

/// `constant` plus each term times its factor, modulo 2^64. A register holds the low bits.
struct IndexExpression {
  std::int64_t constant = 0;
  std::vector<std::pair<TermId, std::int64_t>> terms{};  ///< sorted, with no factor 0

  bool is_constant() const { return terms.empty(); }
  auto operator<=>(const IndexExpression&) const = default;  // NOLINT(modernize-use-nullptr): false alarm
};

/// `left + factor * right`
IndexExpression add(const IndexExpression& left, const IndexExpression& right, std::int64_t factor = 1);

/// `left_factor * left + right_factor * right` in whole numbers. Empty if a number in it would pass 2^62.
std::optional<IndexExpression> exact_sum(const IndexExpression& left, std::int64_t left_factor,
                                         const IndexExpression& right, std::int64_t right_factor);

std::int64_t factor_of(const IndexExpression& expression, TermId term);  ///< 0 if it has no such term

/// The greatest common divisor of the terms' factors; 0 for a constant.
std::int64_t common_factor(const IndexExpression& expression);

/// Rounds down. The divisor is positive.
template <class Integer>
Integer floor_divide(Integer dividend, Integer divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

/// Expressions of which none is negative, as whole numbers that do not wrap round.
using Conditions = std::vector<IndexExpression>;

struct Term {
  enum class Kind : std::uint8_t {
    index,      ///< the thread's place on an axis
    argument,   ///< the integer or pointer at `slot`
    counter,    ///< how often the loop with the header `loop` has gone round
    quotient,   ///< of `left` and `right`, which is positive, rounded down
    remainder,  ///< what that leaves, which is not negative
    minimum,
    maximum,
    selection,  ///< depends on the way that a thread took, and only its range is known
    opaque,     ///< only its range is known
  };
  Kind kind = Kind::opaque;
  Range range{};
  IndexExpression left{}, right{};
  Slot slot{};
  BlockId loop = no_block;
};

}  // namespace ptxbind::ir
