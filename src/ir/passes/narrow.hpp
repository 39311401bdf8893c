// Has a fill or a copy share its bytes out among threads in another way, so that it agrees with its
// neighbours on which thread has which element.
#pragma once

#include "ir/passes/flatten.hpp"

namespace ptxbind::ir {

/// A thread has one word in each of an array's equal planes. With a window, it has one in each of the equal
/// windows that the array is cut into instead.
struct Share {
  std::int64_t word = 0;
  std::int64_t planes = 1;
  std::optional<Window2d> window{};
  auto operator<=>(const Share&) const = default;  // NOLINT(modernize-use-nullptr): false alarm
};

/// Refuses a launch that does more than fill or copy a run of bytes, or whose threads have that share already
/// or narrower words.
Stage narrowed(const Stage& stage, const Numbering& numbering, const Share& share);

}  // namespace ptxbind::ir
