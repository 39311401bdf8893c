// Fourier-Motzkin elimination, with the rounding and the treatment of equations of Pugh's Omega test. Every
// step keeps all whole solutions, so a row that overflows or passes the budget can simply be dropped.
#include "ir/analysis/inequalities.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <tuple>

namespace ptxbind::ir {
namespace {

constexpr int most_rows_made = 3000;

// The term whose range is wanted.
constexpr TermId kept = UINT32_MAX - 1;

class System {
 public:
  explicit System(const Conditions& conditions) {
    for (const IndexExpression& each : conditions) require(exact_sum(each, 1, {}, 0));
  }

  void require(std::optional<IndexExpression> row) {
    if (!row || --budget_ < 0) return;
    const std::int64_t divisor = common_factor(*row);
    if (divisor == 0) {
      is_contradictory_ |= row->constant < 0;
      return;
    }
    for (auto& term : row->terms) term.second /= divisor;
    const std::int64_t constant = floor_divide(row->constant, divisor);
    const auto [place, is_new] = rows_.try_emplace(std::move(row->terms), constant);
    place->second = std::min(place->second, constant);
  }

  // Eliminates every term but the kept one. False if that shows a contradiction.
  bool solve() {
    while (!is_contradictory_ && budget_ > 0 && (use_equation() || eliminate_term())) {
    }
    return !is_contradictory_;
  }

  Range range_of_kept() const {
    const auto bound = [&](std::int64_t sign) {
      const auto found = rows_.find({{kept, sign}});
      return found == rows_.end() ? Range::limit : std::clamp(found->second, -Range::limit, Range::limit);
    };
    return {-bound(1), bound(-1)};
  }

 private:
  using Factors = decltype(IndexExpression::terms);

  // Two opposite rows may contradict each other, or make an equation.
  bool use_equation() {
    Factors opposite;
    for (const auto& [factors, constant] : rows_) {
      if (factors[0].second < 0) continue;
      opposite = factors;
      for (auto& term : opposite) term.second = -term.second;
      const auto found = rows_.find(opposite);
      if (found == rows_.end() || constant + found->second > 0) continue;
      is_contradictory_ = constant + found->second < 0;
      if (is_contradictory_ || simplify({constant, factors})) return true;
    }
    return false;
  }

  // Solves for a term whose factor is 1 or -1. If there is none, a step of Euclid's algorithm renames the
  // term with the smallest factor so that the other factors shrink.
  bool simplify(IndexExpression equation) {
    const auto end = equation.terms.end() - (equation.terms.back().first == kept ? 1 : 0);
    const auto smallest = std::min_element(
        equation.terms.begin(), end,
        [](const auto& one, const auto& other) { return std::abs(one.second) < std::abs(other.second); });
    if (smallest == end) return false;
    const auto [term, factor] = *smallest;
    IndexExpression change;  // what is added to the term
    if (std::abs(factor) == 1) {
      change = add({}, equation, -factor);
    } else {
      for (auto each = equation.terms.begin(); each != end; ++each) {
        if (each != smallest) change.terms.emplace_back(each->first, -(each->second / factor));
      }
      if (change.is_constant()) return false;
    }
    for (const IndexExpression& row : take_rows_with(term))
      require(exact_sum(row, 1, change, factor_of(row, term)));
    return true;
  }

  bool eliminate_term() {
    struct Bounds {
      std::int64_t count = 0, largest_factor = 0;
    };
    std::map<TermId, std::array<Bounds, 2>> uses;
    for (const auto& [factors, constant] : rows_) {
      for (const auto& [term, factor] : factors) {
        if (term == kept) continue;
        Bounds& bounds = uses[term][factor < 0 ? 1 : 0];
        bounds = {bounds.count + 1, std::max(bounds.largest_factor, std::abs(factor))};
      }
    }
    if (uses.empty()) return false;
    // Nothing is lost where all the factors on one side are 1, and little where they are small.
    const auto cost = [](const auto& use) {
      const auto& [lower, upper] = use.second;
      return std::pair(std::min(lower.largest_factor, upper.largest_factor),
                       lower.count * upper.count - lower.count - upper.count);
    };
    const TermId term = std::ranges::min_element(uses, {}, cost)->first;
    const Conditions rows = take_rows_with(term);
    for (const IndexExpression& lower : rows) {
      const std::int64_t rise = factor_of(lower, term);
      for (auto upper = rows.begin(); rise > 0 && budget_ > 0 && upper != rows.end(); ++upper) {
        if (const std::int64_t fall = -factor_of(*upper, term); fall > 0)
          require(exact_sum(lower, fall, *upper, rise));
      }
    }
    return true;
  }

  Conditions take_rows_with(TermId term) {
    Conditions taken;
    for (auto row = rows_.begin(); row != rows_.end();) {
      const auto current = row++;
      if (std::ranges::count(current->first, term, &Factors::value_type::first) == 0) continue;
      auto node = rows_.extract(current);
      taken.push_back({node.mapped(), std::move(node.key())});
    }
    return taken;
  }

  std::map<Factors, std::int64_t> rows_;  // with the least constant for those factors
  int budget_ = most_rows_made;
  bool is_contradictory_ = false;
};

}  // namespace

bool may_hold(const Conditions& conditions) { return System(conditions).solve(); }

std::optional<Range> range_given(const IndexExpression& expression, const Conditions& conditions) {
  const std::int64_t unit = std::max<std::int64_t>(common_factor(expression), 1);
  IndexExpression equation{.terms = expression.terms};
  for (auto& term : equation.terms) term.second /= unit;
  equation.terms.emplace_back(kept, -1);
  System system(conditions);
  system.require(exact_sum(equation, 1, {}, 0));
  system.require(exact_sum(equation, -1, {}, 0));
  if (!system.solve()) return std::nullopt;
  const Range units = system.range_of_kept();
  const auto scaled = [&](std::int64_t count) {
    return static_cast<std::int64_t>(
        std::clamp<__int128>(__int128{count} * unit + expression.constant, -Range::limit, Range::limit));
  };
  return Range{units.low == -Range::limit ? units.low : scaled(units.low),
               units.high == Range::limit ? units.high : scaled(units.high)};
}

}  // namespace ptxbind::ir
