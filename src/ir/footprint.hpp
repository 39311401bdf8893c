// Which kernels can be fused: those whose threads each keep to bytes of their own.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ir/effects.hpp"
#include "ir/result.hpp"

namespace ptxbind::ir {

/// Bytes for each step of `%tid` x, y, z and `%ctaid` x, y, z. 0 on an axis whose extent is 1.
using Strides = std::array<std::int64_t, 6>;

/// A thread touches at most the bytes from `begin` up to `end`, past the pointer plus its indices times
/// `strides`. No other thread of the launch touches them. For `float* a`, `a[i]` has `begin` 0 and `end` 4.
struct Footprint {
  Strides strides{};
  std::int64_t begin = 0;
  std::int64_t end = 0;
  bool operator==(const Footprint&) const = default;
};

/// The footprint of two uses of one address. Empty if a thread could then touch another's bytes.
std::optional<Footprint> combine(const Footprint& first, const Footprint& second, const Shape& shape);

struct PointerUse {
  Access access{};
  std::optional<Footprint> own{};  ///< empty if it is unused, or read where other threads may read too
};

/// How a launch of `shape` uses each of `pointers`. An index may depend on arguments only if they are baked.
///
/// Refuses a kernel that can be fused with nothing: its effects are unknown, it writes outside a footprint,
/// its threads cooperate (shared memory, barriers, warp instructions, atomics), or its rounding cannot be
/// pinned. Launches that pass can be fused if the uses of each address that any of them writes all `combine`.
Result<std::vector<PointerUse>> footprints(const Module& kernel, std::span<const Slot> pointers,
                                           const Shape& shape);

}  // namespace ptxbind::ir
