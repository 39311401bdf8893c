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

struct Term {
  enum class Kind : std::uint8_t {
    index,      ///< the thread's place on an axis
    argument,   ///< the integer or pointer at `slot`
    counter,    ///< how often the loop with the header `loop` has gone round
    quotient,   ///< of `left`, which is not negative, and `right`, which is positive
    remainder,  ///< likewise
    minimum,
    maximum,
    selection,  ///< one of `left` and `right`
    opaque,     ///< only its range is known
  };
  Kind kind = Kind::opaque;
  Range range{};
  IndexExpression left{}, right{};
  Slot slot{};
  BlockId loop = no_block;
};

}  // namespace ptxbind::ir
