// The places where an assembler may round two operations as one, and how to write each choice into a kernel.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// One way to compute a result.
struct Rounding {
  enum class Kind : std::uint8_t {
    alone,       ///< the operation rounds by itself
    contracted,  ///< `a * b + c`, rounded once
    scaled,      ///< `a * b * c`, rounded once. `c` is a small power of two
    unmerged,    ///< for witnesses only: `a * b`, rounded, and then times `c`
  };
  struct Input {
    Value value = no_value;
    bool is_negated = false;
  };
  Kind kind = Kind::alone;
  std::array<Input, 3> inputs{};  ///< `a`, `b` and `c`
};

/// An operation whose rounding is open.
struct RoundingChoice {
  Value result = no_value;
  bool is_sum = false;           ///< and not a scaling
  std::vector<Rounding> ways{};  ///< the assembler's usual one first, and `alone` always among them
};

std::vector<RoundingChoice> find_rounding_choices(const Program& program);

/// For each choice, one of its ways, or null to leave it to the assembler.
using Roundings = std::vector<const Rounding*>;

/// A kernel that an assembler turns into the original's machine code only if it rounds in those ways.
///
/// PTX cannot spell a scaled product. There `a * b` stays bare, with the scaling as its only use.
Program witness_of(const Program& original, std::span<const RoundingChoice> choices, const Roundings& ways);

/// A kernel that rounds in those ways with any assembler. None of them may be null.
Program written_out(const Program& original, std::span<const RoundingChoice> choices, const Roundings& ways);

}  // namespace ptxbind::ir
