// Each load, store and atomic that reaches memory outside the kernel, and where it lands.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/analysis/access_set.hpp"
#include "ir/analysis/indices.hpp"

namespace ptxbind::ir {

/// One operation, and one of the buffers that it may reach.
struct Access {
  const Operation* operation = nullptr;
  BlockId block = no_block;  ///< of the kernel; none in a callee
  std::uint32_t buffer = 0;  ///< numbered as in `Origin`
  AccessSet set{};
  bool may_be_private = false;  ///< it may reach shared or local memory in place of the buffer
  bool is_fixed = false;        ///< its footprint is the very bytes that it touches, every time
};

/// Follows the pointers in the 8-byte slots `pointers` through the kernel and its callees, trusting neither
/// `const` nor `.nc`. Refuses a kernel that may do more than these accesses, `printf` and `assert`.
///
/// With `has_baked_nulls`, the kernel was traced before,
/// so an address that is a mere number is never followed.
std::vector<Access> trace_accesses(const Program& program, std::span<const Slot> pointers,
                                   bool has_baked_nulls = false);

/// In bytes. Empty unless the access's address is that pointer plus a number.
std::optional<IndexExpression> offset_from(Slot pointer, const Operation& access, Indices& indices);

/// Gives a footprint and a pattern to each access whose address is its pointer plus a bounded index. One that
/// no thread of this launch gets to is left with an empty set.
void find_footprints(std::span<Access> accesses, std::span<const Slot> pointers, Indices& indices,
                     const Shape& shape);

/// The first call of `printf` or of a failed `assert`; null if there is none.
const Operation* find_output(const Program& program);

bool prints(const Program& program, const Operation& operation);

/// A `trap`, or the call of a failed `assert`. Either ends all work in the context, so that no memory is read
/// afterwards. What follows it may fault if it is moved ahead.
bool aborts(const Program& program, const Operation& operation);

/// A load that the assembler may move across stores, because it takes its memory to be read-only.
bool is_incoherent(const Operation& operation);

}  // namespace ptxbind::ir
