#pragma once

#include <span>
#include <vector>

#include "ir/kernel.hpp"
#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// Which buffers an address may be made from.
struct Origin {
  /// Sorted. The caller's pointers come first, and then `Program::variables`,
  /// of which only those with state occur.
  std::vector<std::uint32_t> buffers{};
  bool may_be_private = false;  ///< in shared, local or parameter memory
  bool may_be_table = false;    ///< in one of the compiler's constants
  bool may_be_number = false;   ///< made from no address; an address plus such a number is an address
  bool is_scrambled = false;    ///< made from addresses in a way that could lead anywhere

  bool has_address() const { return !buffers.empty() || may_be_private || may_be_table; }
  bool is_traced() const { return has_address() && !may_be_number && !is_scrambled; }
  bool join(const Origin& other);
  bool operator==(const Origin&) const = default;
};

/// The origin of each value, given which of the kernel's arguments are pointers. As in C++, a pointer plus an
/// integer is taken to stay in its allocation.
std::vector<Origin> trace_origins(const Program& program, std::span<const Slot> pointers);

/// Whether it may leave an address in one of those buffers, or a piece of one, where other code can read it.
bool stores_addresses(const Program& program, std::span<const Slot> pointers);

}  // namespace ptxbind::ir
