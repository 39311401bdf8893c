// A kernel as its launches see it: the places of its arguments, and its shape.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <vector>

#include "ir/syntax/module.hpp"

namespace ptxbind::ir {

/// A place among a kernel's arguments: a parameter, or a member of one that is a struct.
struct Slot {
  std::uint32_t parameter = 0;
  std::uint32_t offset = 0;                       ///< in bytes, within the parameter
  auto operator<=>(const Slot&) const = default;  // NOLINT(modernize-use-nullptr): false alarm
};

using Extents = std::array<std::uint32_t, 3>;  ///< x, y, z

/// As a double, which no extents overflow.
inline double volume(const Extents& extents) { return 1.0 * extents[0] * extents[1] * extents[2]; }

struct Shape {
  Extents grid{1, 1, 1};
  Extents block{1, 1, 1};
  bool operator==(const Shape&) const = default;
};

/// The bytes of arguments that every driver takes. No rewrite makes a kernel that needs more.
inline constexpr std::size_t argument_limit = 4096;

/// Where each parameter lies in a block of arguments, as the driver lays it out.
struct ArgumentLayout {
  std::vector<std::size_t> offsets{};
  std::size_t size = 0;  ///< up to the end of the last parameter
  std::size_t alignment = 1;

  /// The distance between blocks in an array.
  std::size_t stride() const { return (size + alignment - 1) / alignment * alignment; }
};

ArgumentLayout argument_layout(const Function& kernel);

/// The kernel of a module that has exactly one. Throws otherwise.
const Function& entry(const Module& module);
Function& entry(Module& module);

}  // namespace ptxbind::ir
