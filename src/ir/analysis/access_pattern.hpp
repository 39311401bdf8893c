// Exactly which bytes an access may touch in each thread of a launch, as inequalities.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "ir/analysis/index_expression.hpp"

namespace ptxbind::ir {

using AxisNumbers = std::array<std::int64_t, axis_count>;  ///< for `%tid` x, y, z and `%ctaid` x, y, z

/// From the first up to the second.
using ByteRange = std::pair<std::int64_t, std::int64_t>;

/// Whether two ranges share a byte, if the second is counted from a place `distance` bytes further on.
bool overlap(const ByteRange& first, const ByteRange& second, std::int64_t distance = 0);

/// A thread may touch `size` bytes at `offset` past the pointer, for any values of the other terms that meet
/// the conditions. Those terms are numbered from `axis_count` on and mean nothing outside the pattern, so the
/// patterns of different kernels can be compared.
struct AccessPattern {
  AxisNumbers lengths{};  ///< of the launch
  IndexExpression offset{};
  std::int64_t size = 0;
  Conditions conditions{};
  ByteRange span{};  ///< of all the threads together
  bool writes = false;

  bool has_bytes_of(const AccessPattern& other) const {
    return offset == other.offset && size == other.size && lengths == other.lengths &&
           conditions == other.conditions;
  }
  bool operator==(const AccessPattern&) const = default;
};

/// Empty if the facts do not bound the offset.
std::optional<AccessPattern> make_pattern(const AxisNumbers& lengths, const IndexExpression& offset,
                                          std::int64_t size, const Conditions& facts);

/// Whether they may share a byte, if the second's pointer lies `distance` bytes past the first's.
bool may_meet(const AccessPattern& first, const AccessPattern& second, std::int64_t distance);

/// Whether two different threads may share a byte. In launches of different shapes, all threads differ.
bool may_meet_across_threads(const AccessPattern& first, const AccessPattern& second);

}  // namespace ptxbind::ir
