// The assembler simplifies floating-point code in ways that change bits: it cancels two reciprocals, or turns
// a minimum and a maximum into a saturation.
// This finds what a rewritten kernel shows it that the original did not.
#pragma once

#include <vector>

#include "ir/analysis/data_flow.hpp"
#include "ir/analysis/load_knowledge.hpp"
#include "ir/ssa/control_flow.hpp"

namespace ptxbind::ir {

class Exposure {
 public:
  /// Two loads may turn out to be equal. That changes no rounded sum, and no product that combines with
  /// nothing, so it may be concealed in their results instead. A stencil has far fewer of those than loads.
  enum class Equality : bool { concealed_at_once, concealed_late };

  explicit Exposure(const Program& program, Equality equality = Equality::concealed_at_once);

  /// Whether it computes data: any floating-point arithmetic, and integer arithmetic that leads to no address
  /// and no branch.
  bool computes_data(const Operation& operation) const;

  /// The assembler may know more of the value than before: that it is a constant, equals another, or comes
  /// from some operation. So it is for whatever a pass added, the launch's shape and loads, for indices made
  /// of those, and where such a value chooses between two others.
  /// Data is taken to be computed from concealed values.
  bool is_exposed(Value value) const;

  /// The operation may read the value as it is, although that is exposed. Its own result is exposed instead.
  bool passes_on(const Operation& operation, Value value) const;

  /// It is exposed, and went through memory in the original.
  bool is_forwarded(Value value) const;

  /// The value that it is a copy of, as the assembler saw in the original too.
  Value source(Value value) const { return sources_[value]; }

  /// Whether the assembler combines two operations also depends on the branches between them, and on the
  /// other uses of the first. This says that dropping a branch or a store could change either for some pair.
  bool depends_on_dead_code() const;

  const ControlFlow& control_flow() const { return flow_; }

 private:
  void find_sources();
  void find_loaded_copies();
  void find_inert_operations();
  void find_exposed();
  unsigned flags_of(const Operation& operation, const std::vector<Flags>& facts) const;

  const Program& program_;
  ControlFlow flow_;
  std::vector<Value> sources_;
  std::vector<bool> is_index_;
  std::vector<LoadKnowledge> knowledge_;
  std::vector<bool> is_inert_;  // for the results of operations that pass equality on
  std::vector<Flags> flags_;
};

}  // namespace ptxbind::ir
