// Integers that are linear in a thread's indices, for a launch of known shape.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/footprint.hpp"

namespace ptxbind::ir {

/// `argument + strides . (tid, ctaid) + constant`, without overflow. A register holds its low bits.
struct Affine {
  std::optional<Slot> argument{};
  Strides strides{};
  std::int64_t constant = 0;
  bool operator==(const Affine&) const = default;
};

/// The number of values that each index of `Strides` takes.
std::array<std::int64_t, 6> index_counts(const Shape& shape);

/// The special register of each, without its `%`: "tid.x".
std::string index_register(std::size_t index);

/// `left >= right`, or its opposite. Equal tests are equal however the PTX spelled them, as far as is known.
struct Comparison {
  Affine left{}, right{};
  std::string type{};  ///< empty where both sides are exact
  bool negated = false;
  bool operator==(const Comparison&) const = default;
};

/// True if any of its comparisons is; never, if it has none.
using Condition = std::vector<Comparison>;

/// What is known at each statement of a kernel whose argument loads are split, by its position in the body.
struct AffineFacts {
  std::unordered_map<std::size_t, Affine> addresses;  ///< of loads and stores
  std::unordered_map<std::size_t, Condition> guards;
};

AffineFacts evaluate_affine(const Function& kernel, const Shape& shape);

}  // namespace ptxbind::ir
