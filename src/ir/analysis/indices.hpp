#pragma once

#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "ir/analysis/arguments.hpp"
#include "ir/analysis/index_expression.hpp"
#include "ir/ssa/control_flow.hpp"

namespace ptxbind::ir {

/// An index expression for each integer of a kernel, in one launch or in any. Equal formulas get equal terms.
/// Whatever is not understood is a term of its own, so every question has an answer.
class Indices {
 public:
  explicit Indices(const Program& program, const std::optional<Shape>& shape = {},
                   std::span<const Constant> constants = {});

  /// An expression whose low bits the value holds.
  IndexExpression bits(Value value);

  /// The number that the value stands for as a `type`, if its expression is known not to wrap round.
  std::optional<IndexExpression> exact(Value value, Type type);

  Range range(const IndexExpression& expression) const;
  const Term& term(TermId id) const { return terms_[id]; }

 private:
  using Known = std::optional<IndexExpression>;

  IndexExpression new_term(Term term);
  IndexExpression number(Value value, Type type);
  Known combine(Term::Kind kind, const IndexExpression& left, const IndexExpression& right);
  Known multiply(const IndexExpression& left, const IndexExpression& right) const;
  Known evaluate_load(const Operation& load, Value result);
  Known evaluate(const Operation& operation);
  Known evaluate_bitwise(const Operation& operation);
  Known evaluate_join(const Phi& phi);
  void evaluate_counters(const Loop& loop);
  std::optional<std::int64_t> step_of(const Phi& phi, BlockId latch);
  Range rounds_of(const Loop& loop);

  const Program& program_;
  ArgumentLoads loads_;
  std::optional<Shape> shape_;
  std::vector<const Operation*> definitions_;
  std::vector<Known> expressions_;
  std::vector<Term> terms_;
  std::map<std::tuple<Term::Kind, IndexExpression, IndexExpression>, IndexExpression> formulas_;
  std::map<std::pair<Slot, Type>, IndexExpression> arguments_;
  std::map<std::pair<Value, Type>, IndexExpression> numbers_;
};

/// How many places there are on each axis.
std::array<std::int64_t, axis_count> axis_lengths(const Shape& shape);

/// For each value, the operation of the kernel that sets it; null if there is none.
std::vector<const Operation*> find_definitions(const Program& program);

}  // namespace ptxbind::ir
