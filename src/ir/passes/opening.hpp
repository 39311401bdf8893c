// A new first block for a kernel, with no branch in it, to which integer code and loads are moved. Branches
// become predicates there, so a load keeps every condition under which it ran.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/analysis/arguments.hpp"
#include "ir/ssa/builder.hpp"
#include "ir/ssa/paths.hpp"

namespace ptxbind::ir {

/// The kernel's blocks stay as they are until `finish`, so that positions and analyses stay valid.
class Opening {
 public:
  Opening(Program& program, const Paths& paths);

  /// Whether an access's address, and whether a thread makes it, can be worked out here. They can if they
  /// rest only on indices, arguments and the loads that have been moved.
  bool can_foresee(const Position& access);

  /// Moves the code that computes a value which can be foreseen, and gives the value to use here.
  Value value(Value original);

  /// Whether the thread will get to the operation and pass its guard; `no_value` if every thread does.
  Value condition(const Position& position);

  /// The conjunction of two conditions.
  Value both(Value first, Value second);

  void move_load(const Position& load);

  Builder& builder() { return builder_; }

  /// What the caller adds to this list takes the operation's place.
  std::vector<Operation>& replacement(const Operation& operation) { return replacements_[&operation]; }
  bool is_replaced(const Operation& operation) const { return replacements_.contains(&operation); }

  void finish();

 private:
  struct Definition {
    const Operation* operation = nullptr;
    const Phi* phi = nullptr;
    BlockId block = no_block;
  };

  bool can_compute(Value value, int depth);
  bool can_decide(BlockId block, int depth);
  bool can_decide_edge(BlockId from, int depth);
  BlockId twin_of(BlockId block) const;
  Value truth(const Guard& guard);
  Value block_condition(BlockId block);
  Value edge_condition(BlockId from, BlockId to);
  Value select(const Phi& phi, BlockId block);

  Program& program_;
  const Paths& paths_;
  Dominators post_dominators_;
  ArgumentLoads arguments_;
  std::vector<Definition> definitions_;
  std::vector<Operation> operations_;
  Builder builder_{program_, operations_};
  std::unordered_map<Value, bool> computable_;
  std::unordered_map<BlockId, bool> decidable_;
  std::unordered_map<Value, Value> values_;
  std::unordered_map<BlockId, Value> conditions_;
  std::unordered_map<const Operation*, std::vector<Operation>> replacements_;
};

/// Whether its results are all that a guard or a branch around it decides. Floating-point arithmetic does not
/// count: the assembler's choices depend on where that stands.
bool may_run_in_vain(const Operation& operation);

/// That, or the load of an argument.
bool only_indexes(const Operation& operation, const ArgumentLoads& arguments);

/// Gives an operation a guard, or another one. Where it had none, its results are undefined if that fails.
void set_guard(Program& program, Operation& operation, const Guard& guard);

}  // namespace ptxbind::ir
