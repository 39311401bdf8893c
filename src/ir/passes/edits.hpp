// Changes that several passes make.
#pragma once

#include "ir/passes/pass.hpp"

namespace ptxbind::ir {

/// Refuses a kernel whose bits might change if the assembler saw more of it,
/// in ways that the conceal pass cannot prevent.
void require_exposable(const Program& program);

/// A pass must call this if it lets the assembler learn anything about a value, and `require_exposable`
/// before. It spells out each rounding, and has the conceal pass run.
void expose(Candidate& candidate);

/// The part of `expose` that changes the kernel.
void spell_roundings(Program& program);

/// Gives a kernel a version and a target that also suit the code of another, which it is to contain.
void raise_target(Module& fused, const Module& stage);

/// The candidate's shape before merging, if that is the same in every chain and every submit.
std::optional<Shape> known_shape(const Candidate& candidate, const Cluster& cluster);

/// Tells the assembler the one block that the kernel is launched with, which `require_block` has allowed. A
/// rewritten kernel might otherwise take more registers than such a block may have.
void fix_block(Program& program, const Extents& block);

/// Sets the result of each guarded load to 0 first, where it would otherwise be undefined. The assembler
/// takes such a load to happen always, and uses its register in place of later loads of the same address.
void define_guarded_loads(Program& program);

/// Makes every load see the stores before it.
void make_loads_coherent(Program& program);

/// The name, made longer if a variable or a function has it.
std::string unused_name(const Program& program, std::string name);

/// Adds a last parameter. Its name grows longer if it is taken.
Value add_parameter(Candidate& candidate, Variable parameter, ArgumentPlan plan);

}  // namespace ptxbind::ir
