// Kernels whose bits the assembler chooses from the code around an operation, which a rewrite changes.
#pragma once

#include <optional>
#include <vector>

#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// It computes with floating-point numbers, and does not merely move or select their bits.
bool is_arithmetic(const Operation& operation);

/// A `mul`, `add` or `sub` with no rounding modifier.
/// The assembler may contract it with a neighbour and round once.
bool is_bare(const Operation& operation);

/// Whether an assembler might make one operation of these two. It is taken to do so with any arithmetic, but
/// for two products, minima or maxima in a row, and sums: PTX lets it merge a rounded `add`, `sub` or `fma`
/// of single numbers with nothing.
bool may_combine(const Operation& maker, const Operation& user);

/// What a literal is as a float. The bits of an integer are taken for those of an `f32`.
std::optional<double> float_literal(const ValueInfo& value);

/// A literal small power of two. The hardware multiplies two floats and one of these in one step, which
/// differs for tiny and huge products.
bool is_scale(const ValueInfo& value);

/// The bare sums that a bare product may reach, and the operations that may scale one.
std::vector<const Operation*> find_open_roundings(const Program& program);

/// Refuses a kernel that has any of those. In any other, each bare operation rounds to nearest on its own, so
/// spelling that out changes nothing.
void require_settled_rounding(const Program& program);

/// The assembler unrolls a loop as far as its length suggests, and then simplifies across rounds. Refuses a
/// loop that hands a number from one operation to another that it may combine with.
void require_settled_loops(const Program& program);

/// For a kernel that runs as machine code, whose rewritten form the driver's assembler would compile. Refuses
/// unsettled rounding, and such a pair of operations anywhere.
void require_same_bits_from_any_assembler(const Program& program);

}  // namespace ptxbind::ir
