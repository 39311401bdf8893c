#pragma once

#include <span>
#include <vector>

#include "ir/analysis/flow.hpp"
#include "ir/kernel.hpp"

namespace ptxbind::ir {

/// Which pointers an address may be made from.
struct Origin {
  std::vector<std::uint32_t> pointers{};  ///< sorted indices into the caller's slots
  bool may_be_private = false;            ///< in shared, local or parameter memory
  bool may_be_table = false;              ///< in a module's variable
  bool may_be_number = false;  ///< made from no address; an address plus such a number is an address
  bool is_scrambled = false;   ///< made from addresses in a way that could lead anywhere

  bool has_address() const { return !pointers.empty() || may_be_private || may_be_table; }
  bool is_traced() const { return has_address() && !may_be_number && !is_scrambled; }
  bool join(const Origin& other);
  bool operator==(const Origin&) const = default;
};

/// The origin of each value of `flow`, given which of the kernel's arguments are pointers.
std::vector<Origin> trace_origins(const Flow& flow, std::span<const Slot> pointers);

}  // namespace ptxbind::ir
