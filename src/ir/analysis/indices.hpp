#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ir/analysis/arguments.hpp"
#include "ir/analysis/index_expression.hpp"
#include "ir/analysis/terms.hpp"
#include "ir/ssa/control_flow.hpp"

namespace ptxbind::ir {

/// An index expression for each integer of a kernel, in one launch or in any. Equal formulas get equal terms.
/// Whatever is not understood is a term of its own, so every question has an answer.
///
/// A value's expression may rest on the branches that lead to its definition. So it holds in the threads that
/// compute the value, and need not hold in those that would if the definition were moved out of its branch.
/// Nor need it hold where the value comes from a register that was never set.
class Indices {
 public:
  explicit Indices(const Program& program, const std::optional<Shape>& shape = {},
                   std::span<const Constant> constants = {});

  /// An expression whose low bits the value holds.
  IndexExpression bits(Value value);

  /// The number that the value stands for as a `type`, if its expression is known not to wrap round.
  std::optional<IndexExpression> exact(Value value, Type type) { return terms_.exact(bits(value), type, {}); }

  Range range(const IndexExpression& expression) const { return terms_.range(expression); }
  const Term& term(TermId id) const { return terms_[id]; }
  Terms& terms() { return terms_; }

  /// What holds whenever a thread is in the block and passes the guard. Empty if none ever does.
  std::optional<Conditions> conditions(BlockId block, Guard guard = {});

  /// The result of a comparison of integers, if that is the same for all threads in the block.
  std::optional<bool> outcome(Value predicate, BlockId block);

 private:
  using Known = std::optional<IndexExpression>;
  using Reach = std::shared_ptr<const Conditions>;  // null where no thread gets

  /// A way into a block that threads may take, other than a loop's way back.
  struct Entry {
    BlockId from;
    Reach reach;
  };

  enum class Relation : std::uint8_t { less, at_most, equal, unequal };

  struct Comparison {
    Relation relation;
    Value left, right;
    Type type;
  };

  // indices.cpp
  void evaluate_block(const Block& block, const Conditions& given);
  IndexExpression number(Value value, Type type, const Conditions& given);
  IndexExpression operand(Value value, std::size_t size);
  Known evaluate_load(const Operation& load, Value result);
  Known evaluate(const Operation& operation, const Conditions& given);
  Known evaluate_product(const Operation& operation, const Conditions& given);
  Known evaluate_selection(const Operation& operation, const Conditions& given);
  Known evaluate_shift(const Operation& operation, const Conditions& given);
  Known evaluate_bitwise(const Operation& operation, const Conditions& given);
  Known evaluate_half(const Operation& operation, Value result, const Conditions& given);
  Known evaluate_join(const Phi& phi, std::span<const Entry> entries);

  // index_conditions.cpp
  std::vector<Entry> entries_of(BlockId block, const ControlFlow& flow);
  static Reach common_reach(std::span<const Entry> entries);
  std::optional<Comparison> comparison(Value predicate, bool truth) const;
  bool assume(Value predicate, bool truth, Conditions& given, int depth = 0);
  bool assume(const Comparison& test, Conditions& given);
  bool assume(const IndexExpression& margin, Conditions& given);

  // index_loops.cpp
  class LoopCounter;
  Reach enter_loop(const Loop& loop, const ControlFlow& flow, std::span<const Entry> entries);

  const Program& program_;
  ArgumentLoads loads_;
  std::optional<Shape> shape_;
  std::vector<const Operation*> definitions_;
  std::vector<Known> expressions_;
  std::vector<Reach> reach_;  // by block
  Terms terms_;
  std::map<std::pair<Slot, Type>, IndexExpression> arguments_;
  std::map<std::pair<Value, Type>, IndexExpression> numbers_;
};

/// How many places there are on each axis.
std::array<std::int64_t, axis_count> axis_lengths(const Shape& shape);

/// For each value, the operation of the kernel that sets it; null if there is none.
std::vector<const Operation*> find_definitions(const Program& program);

/// Whether it computes one whole integer register from whole inputs, wrapping round and with no carry.
bool is_plain_integer(const Program& program, const Operation& operation);

}  // namespace ptxbind::ir
