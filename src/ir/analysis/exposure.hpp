// The assembler simplifies floating-point code in ways that change bits: it cancels two reciprocals, or turns
// a minimum and a maximum into a saturation. This finds what a rewritten kernel shows it that the original
// did not.
#pragma once

#include <vector>

#include "ir/analysis/data_flow.hpp"
#include "ir/ssa/control_flow.hpp"

namespace ptxbind::ir {

class Exposure {
 public:
  explicit Exposure(const Program& program);

  /// Whether it computes data: any floating-point arithmetic, and integer arithmetic that leads to no address
  /// and no branch.
  bool computes_data(const Operation& operation) const;

  /// The assembler may know more of the value than before: that it is a constant, equals another, or comes
  /// from some operation. So it is for whatever a pass added, the launch's shape and loads, for indices made
  /// of those, and where such a value chooses between two others. Data is taken to be computed from concealed
  /// values.
  bool is_exposed(Value value) const;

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
  void find_indices();
  void find_exposed();
  unsigned flags_of(const Operation& operation, const std::vector<Flags>& facts) const;

  const Program& program_;
  ControlFlow flow_;
  std::vector<Value> sources_;
  std::vector<bool> is_index_;  // it leads to an address or a branch
  std::vector<Flags> flags_;
};

}  // namespace ptxbind::ir
