// What a launch does through one pointer, and the one test of whether two such things must keep their order.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ir/analysis/access_pattern.hpp"
#include "ir/result.hpp"

namespace ptxbind::ir {

/// A thread touches at most the bytes from `begin` up to `end`, past the pointer plus its indices times
/// `strides`. For `float* a`, `a[i]` has `begin` 0 and `end` 4.
struct Footprint {
  AxisNumbers lengths{};  ///< of the launch
  AxisNumbers strides{};  ///< 0 on an axis whose length is 1
  std::int64_t begin = 0;
  std::int64_t end = 0;

  /// The same bounds for all the threads together.
  ByteRange span() const;

  bool operator==(const Footprint&) const = default;
};

/// An atomic both reads and writes.
struct AccessSet {
  bool reads = false;
  bool writes = false;

  /// It may read with `ld.global.nc` after the kernel has stored something.
  bool may_read_stale = false;

  /// Empty where the launch's shape or an address is not known:
  /// any thread may then touch any byte of the buffer.
  std::optional<Footprint> footprint{};

  /// All its accesses, with the branches that lead to them. They say more than the footprint, and may be
  /// known where that is not.
  std::optional<std::vector<AccessPattern>> patterns{};

  /// The bytes past the pointer that the whole launch keeps within, as closely as is known.
  std::optional<ByteRange> span() const;

  bool is_empty() const { return !reads && !writes; }
  bool operator==(const AccessSet&) const = default;
};

/// All the accesses of two sets through one address.
AccessSet join(const AccessSet& first, const AccessSet& second);

enum class Dependence : std::uint8_t {
  none,            ///< they may run in any order
  within_threads,  ///< only each thread's own accesses must keep their order
  across_threads,  ///< one must end before the other starts
};

/// Between two sets in one buffer. Their footprints and patterns must be from one address, but `none` does
/// not rest on those. Nor does `within_threads` imply that there is a footprint.
Dependence dependence(const AccessSet& first, const AccessSet& second);

/// Whether one may write a byte that the other touches, in any thread, if the second's pointer lies
/// `distance` bytes past the first's. The launches may have different shapes.
bool may_conflict(const AccessSet& first, const AccessSet& second, std::int64_t distance = 0);

/// Two of a launch's pointers, by their place in a list.
struct StaleRead {
  std::size_t read;
  std::size_t written;
};

/// If such a pair overlaps, the assembler's schedule decides what the read sees, so no rewrite is sure to
/// keep the result.
std::vector<StaleRead> stale_reads(std::span<const AccessSet> pointers);

inline Refusal stale_read_refusal() {
  return {"it may read through the non-coherent cache what it has just written", Obstacle::stale_read};
}

}  // namespace ptxbind::ir
