// One kernel and its callees in static single assignment form: each temporary value is set in one place.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/result.hpp"
#include "ir/ssa/form.hpp"

namespace ptxbind::ir {

using Value = std::uint32_t;    ///< an index into `Program::values`
using BlockId = std::uint32_t;  ///< an index into `Procedure::blocks`

inline constexpr Value no_value = 0;  ///< as a result, PTX's `_`
inline constexpr BlockId no_block = UINT32_MAX;

/// `%tid` x, y, z are the axes 0 to 2, and `%ctaid` x, y, z are 3 to 5.
inline constexpr std::size_t axis_count = 6;

struct ValueInfo {
  enum class Kind : std::uint8_t {
    undefined,   ///< a register that nothing has set
    temporary,   ///< set by one operation or phi
    assignable,  ///< set by any number of operations, until `promote` replaces it with temporaries
    integer,     ///< `number`
    float32,     ///< the bits are in `number`
    float64,
    index,     ///< the thread's place on the axis `number`
    extent,    ///< the length of that axis: `%ntid` or `%nctaid`
    variable,  ///< `Program::variables[number]`: its address, or a register that could not be lifted
    function,  ///< `Program::procedures[number]`
    name,      ///< `Program::names[number]`: any other special register, or a prototype
  };
  Kind kind = Kind::undefined;
  Type type = Type::none;  ///< of a register
  std::int64_t number = 0;

  bool is_axis() const { return kind == Kind::index || kind == Kind::extent; }
};

struct Guard {
  Value predicate = no_value;
  bool negated = false;
  explicit operator bool() const { return predicate != no_value; }
};

struct Operation {
  std::shared_ptr<const Form> form{};
  std::vector<Value> results{};

  /// In the order of the operands, with vectors spread out. An address is two: a base and a constant.
  std::vector<Value> inputs{};

  Guard guard{};
  std::vector<Value> fallbacks{};  ///< under a guard, what each result is if it fails

  bool is_added = false;        ///< by a pass, so the original kernel did not show the assembler its results
  bool replaces_store = false;  ///< an added move, whose input the original kernel stored
  int line = 0;
  SourcePosition source{};

  Opcode opcode() const { return form->opcode(); }
  Category category() const { return form->category(); }
  Value input(std::size_t i) const { return i < inputs.size() ? inputs[i] : no_value; }

  /// Of a load, a store or an atomic. A copy to shared memory counts as a load of its source.
  Value base() const { return input(opcode() == Opcode::cp ? 2 : 0); }
  Value offset() const { return input(opcode() == Opcode::cp ? 3 : 1); }

  /// An unguarded `mov` of one whole value.
  bool is_copy() const { return opcode() == Opcode::mov && form->layout() == "ri" && !guard; }
};

struct Phi {
  struct Input {
    BlockId from;
    Value value;
  };
  Value result = no_value;
  std::vector<Input> inputs{};  ///< one for each predecessor
};

struct Block {
  std::vector<Phi> phis{};
  std::vector<Operation> operations{};
  std::optional<Operation> exit{};  ///< `bra`, `brx`, `ret`, `exit` or `trap`
  std::vector<BlockId> targets{};   ///< of that `bra` or `brx`
  BlockId next = no_block;          ///< where control goes if there is no exit, or its guard fails
};

struct Procedure {
  Function declaration{};  ///< its name, linkage and directives; the rest is below
  std::vector<Value> results{}, parameters{}, locals{};  ///< variables
  std::vector<Directive> prototypes{};
  std::vector<Block> blocks{};

  /// The blocks that can be reached, in the order of the text. The first has no predecessor. Empty for a
  /// function that is only declared.
  std::vector<BlockId> layout{};
};

struct Program {
  Module header{};  ///< the version, the target and the source files; no functions or variables
  std::vector<Procedure> procedures{};
  std::size_t kernel_index = 0;
  std::vector<Value> globals{};  ///< the module's variables
  std::vector<ValueInfo> values{ValueInfo{}};
  std::vector<Variable> variables{};
  std::vector<std::string> names{};

  Procedure& kernel() { return procedures[kernel_index]; }
  const Procedure& kernel() const { return procedures[kernel_index]; }

  ValueInfo::Kind kind(Value value) const { return values[value].kind; }
  bool is_temporary(Value value) const { return kind(value) == ValueInfo::Kind::temporary; }
  std::optional<std::int64_t> integer(Value value) const;
  const Variable* variable(Value value) const;    ///< null for any other kind
  const Procedure* procedure(Value value) const;  ///< likewise

  Value add(const ValueInfo& value);
  Value add(Variable variable);

  Place place(const Operation& operation) const { return place_of(header, operation.line, operation.source); }
};

/// `%tid.x` for an index on axis 0, and `%ntid.x` for its extent.
std::string axis_register(std::size_t axis, bool is_extent);

/// Visits a block's operations and then its exit. Like those below, it takes what is const or not.
template <class AnyBlock, class Visit>
void for_each_in_block(AnyBlock& block, const Visit& visit) {
  for (auto& operation : block.operations) visit(operation);
  if (block.exit) visit(*block.exit);
}

template <class AnyProcedure, class Visit>
void for_each_in_procedure(AnyProcedure& procedure, const Visit& visit) {
  for (const BlockId block : procedure.layout) for_each_in_block(procedure.blocks[block], visit);
}

template <class AnyProgram, class Visit>
void for_each_operation(AnyProgram& program, const Visit& visit) {
  for (auto& procedure : program.procedures) for_each_in_procedure(procedure, visit);
}

/// Visits each value that an operation reads: its inputs, its guard and its fallbacks.
template <class AnyOperation, class Visit>
void for_each_use(AnyOperation& operation, const Visit& visit) {
  for (auto& input : operation.inputs) visit(input);
  if (operation.guard) visit(operation.guard.predicate);
  for (auto& fallback : operation.fallbacks) visit(fallback);
}

}  // namespace ptxbind::ir
