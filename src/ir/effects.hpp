#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/index.hpp"
#include "ir/kernel.hpp"

namespace ptxbind::ir {

/// What a kernel may do to the allocation that one pointer points into. An atomic both reads and writes.
struct Access {
  bool reads = false;
  bool writes = false;

  /// It may read with `ld.global.nc` after it has stored something. If the same launch writes this memory
  /// through an alias, the assembler's schedule decides what that read sees, so no rewrite is sure to keep
  /// the result.
  bool may_read_stale = false;

  bool operator==(const Access&) const = default;
};

struct Effects {
  std::vector<Access> pointers{};  ///< one for each slot that was asked about

  /// Empty if `pointers` is all that the kernel can touch or wait for. Otherwise the reason why it must keep
  /// its place among all other work. Every pointer then counts as read and written.
  std::string unknown{};

  bool has_griddepcontrol = false;  ///< in the kernel or a callee
};

/// Follows the pointers in the 8-byte slots `pointers` through the kernel and its callees, trusting neither
/// `const` nor `.nc`. As in C++, a pointer plus an integer is taken to stay in its allocation. Slots that are
/// not listed count as integers, and an address made from integers alone makes the effects unknown.
Effects effects(const Index& index, std::string_view kernel, std::span<const Slot> pointers);

}  // namespace ptxbind::ir
