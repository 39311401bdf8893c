// The terms of one kernel's index expressions, and arithmetic on those expressions in whole numbers.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "ir/analysis/index_expression.hpp"

namespace ptxbind::ir {

/// Equal formulas get equal terms. A result that is made with conditions holds only where they are met, but a
/// term's own range and formula hold everywhere.
class Terms {
 public:
  using Known = std::optional<IndexExpression>;

  IndexExpression add_term(Term term);
  const Term& operator[](TermId id) const { return terms_[id]; }

  Range range(const IndexExpression& expression) const;

  /// A narrower range, which takes longer to find.
  Range range(const IndexExpression& expression, const Conditions& given);

  bool is_within(const IndexExpression& expression, const Range& allowed, const Conditions& given);

  /// The number of that type which has the same low bits, if it is known not to wrap round.
  Known exact(IndexExpression bits, Type type, const Conditions& given);

  /// Where neither is a constant, only its range is known, and only if that is small and not negative.
  Known product(const IndexExpression& left, const IndexExpression& right);

  /// They round down. The divisor is positive.
  Known quotient(const IndexExpression& dividend, std::int64_t divisor, const Conditions& given);
  Known remainder(const IndexExpression& dividend, std::int64_t divisor, const Conditions& given);

  /// A quotient or a remainder as PTX has them, rounded towards zero.
  Known divide(Term::Kind kind, const IndexExpression& left, const IndexExpression& right,
               const Conditions& given);

  /// `number * multiplier / 2^shift`, rounded down. Compilers divide by a constant in this way.
  Known fraction(const IndexExpression& number, __int128 multiplier, int shift, const Conditions& given);

  /// A fraction of a number plus that number is another fraction. Any other sum stays as it is.
  IndexExpression merge_fraction(const IndexExpression& sum, const Conditions& given);

  /// A minimum or a maximum.
  Known extreme(Term::Kind kind, const IndexExpression& left, const IndexExpression& right,
                const Conditions& given);

  struct Alternative {
    IndexExpression value;
    const Conditions* given;
  };

  /// What the alternatives have in common, plus a selection.
  Known any_of(std::span<const Alternative> alternatives);

  /// With `x - x / n * n` in place of each `x % n` whose divisor is a constant.
  IndexExpression without_remainders(const IndexExpression& expression) const;

  /// The given conditions that bear on the expression or on the thread's indices, and the formulas and ranges
  /// of all the terms in those, but for the ranges of the indices.
  Conditions facts_about(const IndexExpression& expression, const Conditions& given) const;

 private:
  struct Fraction {
    IndexExpression number;
    __int128 multiplier;
    int shift;
  };

  std::vector<TermId> roots_of(const IndexExpression& expression) const;
  IndexExpression formula(Term::Kind kind, const Range& range, const IndexExpression& left,
                          const IndexExpression& right);
  Known divide_again(const IndexExpression& dividend, std::int64_t divisor, const Conditions& given);
  void add_formula(TermId id, Conditions& facts) const;

  std::vector<Term> terms_;
  std::vector<std::vector<TermId>> roots_;  // the terms with no formula that each is made from, sorted
  std::map<std::tuple<Term::Kind, IndexExpression, IndexExpression>, IndexExpression> formulas_;
  std::map<TermId, IndexExpression> remainders_;  // as differences
  std::map<TermId, Fraction> fractions_;
  int searches_ = 0;
};

}  // namespace ptxbind::ir
