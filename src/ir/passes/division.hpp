// Integer division by a constant, as Granlund and Montgomery's products and shifts. The assembler keeps its
// general division, of some twenty instructions, even for a literal power of two.
#pragma once

#include "ir/ssa/builder.hpp"

namespace ptxbind::ir {

struct Division {
  Value dividend = no_value;
  std::int64_t divisor = 1;     ///< positive, also as a signed number of the type's size
  Type type = Type::u32;        ///< signed or unsigned, of 32 or 64 bits
  bool may_use_top_bit = true;  ///< the dividend
};

Value add_quotient(Builder& builder, const Division& division);
Value add_remainder(Builder& builder, const Division& division);

}  // namespace ptxbind::ir
