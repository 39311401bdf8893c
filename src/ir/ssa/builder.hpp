// How a pass adds operations and blocks.
#pragma once

#include <vector>

#include "ir/ssa/program.hpp"

namespace ptxbind::ir {

/// Appends to a list of operations. To change a block, move its list out and put each operation back with
/// `add`, making others in between.
class Builder {
 public:
  Builder(Program& program, std::vector<Operation>& operations)
      : program_(program), operations_(operations) {}

  Value integer(std::int64_t number) { return program_.add({ValueInfo::Kind::integer, Type::none, number}); }
  Value index(std::size_t axis);  ///< the thread's, in a register

  /// Registers have no type but their size, so any instruction takes them. A predicate has 0 bytes.
  Value temporary(std::size_t bytes) { return program_.add({ValueInfo::Kind::temporary, bits_type(bytes)}); }

  /// It may be set many times and under guards. Call `promote` afterwards.
  Value assignable(std::size_t bytes) {
    return program_.add({ValueInfo::Kind::assignable, bits_type(bytes)});
  }

  /// `compute(Opcode::mad, {Modifier::wide}, Type::s32, {a, b, c})`
  Value compute(Opcode opcode, std::initializer_list<Modifier> modifiers, Type type,
                std::vector<Value> inputs);

  Value to_global(Value generic_address);
  Value load(Space space, Type type, Value base, std::int64_t offset);

  // These set given values, and return the operation so that it can be given a guard.
  Operation& move(Value target, Value source);
  Operation& convert(Value target, Type to, Value source, Type from);
  Operation& load(Space space, Type type, std::vector<Value> targets, Value base, std::int64_t offset);
  Operation& store(Space space, Type type, const std::vector<Value>& sources, Value base,
                   std::int64_t offset);

  Operation& add(Operation operation) { return operations_.emplace_back(std::move(operation)); }

 private:
  Program& program_;
  std::vector<Operation>& operations_;
};

/// One with no operands, such as `ret` or `griddepcontrol.wait`. A `bra` has its target in its block.
Operation bare_operation(Opcode opcode, std::initializer_list<Modifier> modifiers = {}, Guard guard = {});

/// If the block may leave its kernel, it branches to `end` instead.
void branch_instead_of_leaving(Block& block, BlockId end);

/// A new, empty entry before the present one.
BlockId prepend_block(Procedure& procedure);

/// A new, empty block on the edge between two others.
BlockId split_edge(Procedure& procedure, BlockId from, BlockId to);

}  // namespace ptxbind::ir
