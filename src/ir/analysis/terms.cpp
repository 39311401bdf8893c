#include "ir/analysis/terms.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "ir/analysis/inequalities.hpp"

namespace ptxbind::ir {
namespace {

using TermKind = Term::Kind;

// These keep time and memory in proportion to the kernel. Past them, less is known.
constexpr std::size_t most_roots = 12;
constexpr std::size_t most_formulas_in_facts = 12;
constexpr int most_searches = 2000;

bool is_small(__int128 number) { return number > -Range::limit && number < Range::limit; }

IndexExpression single(TermId id) { return {.terms = {{id, 1}}}; }

}  // namespace

IndexExpression Terms::add_term(Term term) {
  const auto id = static_cast<TermId>(terms_.size());
  std::vector<TermId> roots = roots_of(term.left);
  for (const TermId root : roots_of(term.right)) {
    if (!std::ranges::binary_search(roots, root)) roots.insert(std::ranges::lower_bound(roots, root), root);
  }
  roots_.push_back(roots.empty() || roots.size() > most_roots ? std::vector{id} : std::move(roots));
  terms_.push_back(std::move(term));
  return single(id);
}

std::vector<TermId> Terms::roots_of(const IndexExpression& expression) const {
  std::vector<TermId> roots;
  for (const auto& [id, factor] : expression.terms)
    roots.insert(roots.end(), roots_[id].begin(), roots_[id].end());
  std::ranges::sort(roots);
  roots.erase(std::unique(roots.begin(), roots.end()), roots.end());
  return roots;
}

IndexExpression Terms::formula(TermKind kind, const Range& range, const IndexExpression& left,
                               const IndexExpression& right) {
  if (range.low == range.high) return {range.low};
  const auto [place, is_new] = formulas_.try_emplace({kind, left, right});
  if (is_new) place->second = add_term({kind, range, left, right});
  return place->second;
}

Range Terms::range(const IndexExpression& expression) const {
  __int128 low = expression.constant;
  __int128 high = low;
  for (const auto& [id, factor] : expression.terms) {
    const Range& each = terms_[id].range;
    low += static_cast<__int128>(factor) * (factor > 0 ? each.low : each.high);
    high += static_cast<__int128>(factor) * (factor > 0 ? each.high : each.low);
    if (!each.is_bounded() || !is_small(low) || !is_small(high)) return {};
  }
  return is_small(low) ? Range{static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)} : Range{};
}

Range Terms::range(const IndexExpression& expression, const Conditions& given) {
  const Range wide = range(expression);
  if (!wide.is_bounded() || expression.is_constant() || searches_ >= most_searches) return wide;
  const std::vector<TermId> roots = roots_of(expression);
  std::size_t root_uses = 0;
  for (const auto& [id, factor] : expression.terms) root_uses += roots_[id].size();
  const auto bears_on_it = [&](const IndexExpression& condition) {
    return std::ranges::find_first_of(roots, roots_of(condition)) != roots.end();
  };
  if (root_uses == roots.size() && std::ranges::none_of(given, bears_on_it)) return wide;
  ++searches_;
  Conditions facts = facts_about(expression, given);
  for (TermId axis = 0; axis < axis_count; ++axis) {
    if (terms_[axis].range.high == 0) continue;
    facts.insert(facts.end(), {single(axis), add({terms_[axis].range.high}, single(axis), -1)});
  }
  const Range narrow = range_given(expression, facts).value_or(wide);
  const Range both{std::max(wide.low, narrow.low), std::min(wide.high, narrow.high)};
  return both.low <= both.high ? both : wide;
}

bool Terms::is_within(const IndexExpression& expression, const Range& allowed, const Conditions& given) {
  const Range wide = range(expression);
  return wide.is_bounded() && (allowed.contains(wide) || allowed.contains(range(expression, given)));
}

Terms::Known Terms::exact(IndexExpression bits, Type type, const Conditions& given) {
  const Range wide = range(bits);
  if (!wide.is_bounded() || !is_integer(type)) return std::nullopt;
  if (size_of(type) == 8)
    return is_signed(type) || is_within(bits, {.low = 0}, given) ? Known(std::move(bits)) : std::nullopt;
  const Range allowed = range_of(type);
  const auto unwrap = [&](const Range& found) {
    const std::int64_t wraps = (found.low - allowed.low) & ~(allowed.high - allowed.low);
    if (found.high - wraps > allowed.high) return false;
    bits.constant -= wraps;
    return true;
  };
  return unwrap(wide) || unwrap(range(bits, given)) ? Known(std::move(bits)) : std::nullopt;
}

Terms::Known Terms::product(const IndexExpression& left, const IndexExpression& right) {
  if (right.is_constant()) return add({}, left, right.constant);
  if (left.is_constant()) return add({}, right, left.constant);
  const Range first = range(left);
  const Range second = range(right);
  if (first.low < 0 || second.low < 0 || __int128{first.high} * second.high > INT32_MAX) return std::nullopt;
  return add_term({.range = {first.low * second.low, first.high * second.high}});
}

// (a / b + c) / d is (a + b * c) / (b * d), which gives both ways to write a division one term.
Terms::Known Terms::divide_again(const IndexExpression& dividend, std::int64_t divisor,
                                 const Conditions& given) {
  const IndexExpression merged = merge_fraction(dividend, given);
  const auto found = merged.is_constant() ? fractions_.end() : fractions_.find(merged.terms[0].first);
  if (found != fractions_.end() && merged == single(found->first) &&
      std::has_single_bit<std::uint64_t>(divisor)) {
    const auto [number, multiplier, shift] = found->second;
    return fraction(number, multiplier, shift + std::countr_zero<std::uint64_t>(divisor), given);
  }
  for (const auto& [id, factor] : dividend.terms) {
    const Term& inner = terms_[id];
    if (factor != 1 || inner.kind != TermKind::quotient || !inner.right.is_constant()) continue;
    const IndexExpression rest = add(dividend, single(id), -1);
    if (!rest.is_constant() && (rest.terms.size() > 1 || !fractions_.contains(rest.terms[0].first))) continue;
    const Known whole = exact_sum(inner.left, 1, rest, inner.right.constant);
    if (whole && is_small(__int128{inner.right.constant} * divisor))
      return quotient(*whole, inner.right.constant * divisor, given);
  }
  return std::nullopt;
}

Terms::Known Terms::quotient(const IndexExpression& dividend, std::int64_t divisor, const Conditions& given) {
  const auto divided = [&](const Range& all) {
    return Range{floor_divide(all.low, divisor), floor_divide(all.high, divisor)};
  };
  const Range wide = range(dividend);
  if (!wide.is_bounded() || !is_small(divisor)) return std::nullopt;
  if (common_factor(dividend) % divisor == 0) {
    IndexExpression whole{floor_divide(dividend.constant, divisor), dividend.terms};
    for (auto& term : whole.terms) term.second /= divisor;
    return whole;
  }
  if (const Range narrow = divided(range(dividend, given)); narrow.low == narrow.high)
    return IndexExpression{narrow.low};
  if (Known simpler = divide_again(dividend, divisor, given)) return simpler;
  return formula(TermKind::quotient, divided(wide), dividend, {divisor});
}

Terms::Known Terms::remainder(const IndexExpression& dividend, std::int64_t divisor,
                              const Conditions& given) {
  // The term's formula must hold everywhere, so the conditions serve only to do without a term.
  const Known here = quotient(dividend, divisor, given);
  if (here && here->is_constant()) return exact_sum(dividend, 1, *here, -divisor);
  const Known whole = quotient(dividend, divisor, {});
  Known difference = whole ? exact_sum(dividend, 1, *whole, -divisor) : std::nullopt;
  if (!difference || difference->is_constant()) return difference;
  const IndexExpression term = formula(TermKind::remainder, {0, divisor - 1}, dividend, {divisor});
  remainders_.try_emplace(term.terms[0].first, without_remainders(*difference));
  return term;
}

Terms::Known Terms::divide(TermKind kind, const IndexExpression& left, const IndexExpression& right,
                           const Conditions& given) {
  const Range first = range(left);
  const Range second = range(right);
  if (!first.is_bounded() || !second.is_bounded() || second.low < 1) return std::nullopt;
  const bool is_quotient = kind == TermKind::quotient;
  if (right.is_constant()) {
    if (!is_within(left, {.low = 0}, given)) return std::nullopt;
    return is_quotient ? quotient(left, right.constant, given) : remainder(left, right.constant, given);
  }
  if (first.low < 0) return std::nullopt;
  if (is_quotient) return formula(kind, {first.low / second.high, first.high / second.low}, left, right);
  return first.high < second.low ? left
                                 : formula(kind, {0, std::min(first.high, second.high - 1)}, left, right);
}

Terms::Known Terms::fraction(const IndexExpression& number, __int128 multiplier, int shift,
                             const Conditions& given) {
  constexpr __int128 largest_multiplier = __int128{1} << 66;
  const Range wide = range(number);
  if (!wide.is_bounded() || shift > 120 || multiplier > largest_multiplier ||
      multiplier < -largest_multiplier)
    return std::nullopt;
  const __int128 power = __int128{1} << shift;
  if (multiplier > 0) {
    // The multiplier is a little more than power / divisor. The excess must never add up to a whole step.
    const __int128 divisor = (power + multiplier - 1) / multiplier;
    const __int128 excess = multiplier * divisor - power;
    const __int128 largest =
        std::min<__int128>(excess == 0 ? Range::limit : (power - 1) / excess, Range::limit);
    if (is_small(divisor) && is_within(number, {0, static_cast<std::int64_t>(largest)}, given))
      return quotient(number, static_cast<std::int64_t>(divisor), given);
  }
  const auto [low, high] = std::minmax({wide.low * multiplier >> shift, wide.high * multiplier >> shift});
  if (!is_small(low) || !is_small(high)) return std::nullopt;
  if (low == high) return IndexExpression{static_cast<std::int64_t>(low)};
  const IndexExpression term =
      add_term({.range = {static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)}});
  fractions_[term.terms[0].first] = {number, multiplier, shift};
  return term;
}

IndexExpression Terms::merge_fraction(const IndexExpression& sum, const Conditions& given) {
  for (const auto& [id, factor] : sum.terms) {
    const auto found = fractions_.find(id);
    if (found == fractions_.end() || add(found->second.number, single(id)) != sum) continue;
    const auto [number, multiplier, shift] = found->second;
    return fraction(number, multiplier + (__int128{1} << shift), shift, given).value_or(sum);
  }
  return sum;
}

Terms::Known Terms::extreme(TermKind kind, const IndexExpression& left, const IndexExpression& right,
                            const Conditions& given) {
  const Range first = range(left);
  const Range second = range(right);
  if (!first.is_bounded() || !second.is_bounded()) return std::nullopt;
  const bool is_minimum = kind == TermKind::minimum;
  const Range lead = range(add(left, right, -1), given);
  if (lead.high <= 0) return is_minimum ? left : right;
  if (lead.low >= 0) return is_minimum ? right : left;
  const auto pick = [&](std::int64_t one, std::int64_t other) {
    return is_minimum ? std::min(one, other) : std::max(one, other);
  };
  return formula(kind, {pick(first.low, second.low), pick(first.high, second.high)}, left, right);
}

Terms::Known Terms::any_of(std::span<const Alternative> alternatives) {
  IndexExpression common = alternatives.front().value;
  for (const Alternative& each : alternatives) {
    std::erase_if(common.terms,
                  [&](const auto& term) { return factor_of(each.value, term.first) != term.second; });
  }
  std::int64_t unit = 0;
  Range all{Range::limit, -Range::limit};
  for (const Alternative& each : alternatives) {
    const IndexExpression rest = add(each.value, common, -1);
    const Range own = range(rest, *each.given);
    if (!own.is_bounded()) return std::nullopt;
    unit = std::gcd(std::gcd(unit, common_factor(rest)), rest.constant);
    all = {std::min(all.low, own.low), std::max(all.high, own.high)};
  }
  if (all.low == all.high) return add(common, {all.low});
  return add(common,
             add_term({TermKind::selection, {floor_divide(all.low, unit), floor_divide(all.high, unit)}}),
             unit);
}

IndexExpression Terms::without_remainders(const IndexExpression& expression) const {
  IndexExpression result = expression;
  for (const auto& [id, factor] : expression.terms) {
    const auto found = remainders_.find(id);
    if (found == remainders_.end()) continue;
    const Known next = exact_sum(result, 1, add(found->second, single(id), -1), factor);
    if (next && next->terms.size() <= 2 * most_roots) result = *next;
  }
  return result;
}

void Terms::add_formula(TermId id, Conditions& facts) const {
  const Term& term = terms_[id];
  const IndexExpression own = single(id);
  if (term.kind == TermKind::quotient && term.right.is_constant()) {
    const IndexExpression rest = add(term.left, own, -term.right.constant);
    facts.insert(facts.end(), {rest, add({term.right.constant - 1}, rest, -1)});
  } else if (const auto found = remainders_.find(id); found != remainders_.end()) {
    facts.insert(facts.end(), {add(own, found->second, -1), add(found->second, own, -1)});
  } else if (term.kind == TermKind::minimum) {
    facts.insert(facts.end(), {add(term.left, own, -1), add(term.right, own, -1)});
  } else if (term.kind == TermKind::maximum) {
    facts.insert(facts.end(), {add(own, term.left, -1), add(own, term.right, -1)});
  }
}

Conditions Terms::facts_about(const IndexExpression& expression, const Conditions& given) const {
  const std::vector<TermId> roots = roots_of(expression);
  const auto is_relevant = [&](TermId root) {
    return root < axis_count || std::ranges::binary_search(roots, root);
  };
  Conditions facts;
  std::ranges::copy_if(given, std::back_inserter(facts), [&](const IndexExpression& condition) {
    return std::ranges::all_of(roots_of(condition), is_relevant);
  });
  std::vector<TermId> seen;
  const auto explain = [&](const IndexExpression& row) {
    for (const auto& [id, factor] : row.terms) {
      if (id < axis_count || std::ranges::count(seen, id) > 0) continue;
      seen.push_back(id);
      if (seen.size() <= most_formulas_in_facts) add_formula(id, facts);
      const Range& own = terms_[id].range;
      if (own.is_bounded())
        facts.insert(facts.end(), {add({-own.low}, single(id)), add({own.high}, single(id), -1)});
    }
  };
  explain(expression);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows, which is also why each row is copied.
  for (std::size_t i = 0; i < facts.size(); ++i) explain(IndexExpression(facts[i]));
  return facts;
}

}  // namespace ptxbind::ir
