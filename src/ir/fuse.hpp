#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/kernel.hpp"
#include "ir/result.hpp"

namespace ptxbind::ir {

/// An argument, named by a number of the caller's choice. Within a run, equal identities hold equal values.
struct Binding {
  Slot slot{};
  std::uint32_t identity = 0;
  std::uint32_t size = 8;  ///< in bytes
};

/// One launch of a run.
struct Stage {
  const Module* kernel = nullptr;  ///< baked already, if at all

  /// Every pointer that the kernel uses. Memory reached through two identities must not overlap, unless the
  /// run only reads both.
  std::vector<Binding> pointers{};

  /// Any other arguments that are known to be equal, numbered apart from the pointers. Bind or bake the
  /// element counts: only stages with provably the same bounds check share it and issue their loads together.
  std::vector<Binding> scalars{};
};

/// The whole parameter `parameter` of stage `stage`.
struct ArgumentSource {
  std::uint32_t stage = 0;
  std::uint32_t parameter = 0;
  bool operator==(const ArgumentSource&) const = default;
};

struct Fused {
  Module kernel{};  ///< its entry is named `fused`
  std::vector<ArgumentSource>
      arguments{};  ///< for each of its parameters; repeated and unused ones are left out
};

/// One kernel that leaves memory as the stages would, launched in order with `shape`. It is valid for that
/// shape alone. Each thread loads an element at most once, keeps it in a register and stores only its last
/// value.
///
/// Checks all that `footprints` describes. Also refuses a stale read of what the same stage writes, a
/// constant that would reach an approximate instruction, and arguments past `argument_limit`.
Result<Fused> fuse(std::span<const Stage> stages, const Shape& shape);

}  // namespace ptxbind::ir
