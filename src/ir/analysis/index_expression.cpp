#include "ir/analysis/index_expression.hpp"

#include <algorithm>
#include <numeric>

namespace ptxbind::ir {

Range range_of(Type type) {
  if (size_of(type) >= 8 || size_of(type) == 0) return {};
  const std::int64_t span = std::int64_t{1} << (8 * size_of(type));
  return is_signed(type) ? Range{-span / 2, span / 2 - 1} : Range{0, span - 1};
}

IndexExpression add(const IndexExpression& left, const IndexExpression& right, std::int64_t factor) {
  const auto accumulate = [&](std::int64_t& total, std::uint64_t more) {
    total = static_cast<std::int64_t>(total + more * factor);
  };
  IndexExpression sum = left;
  accumulate(sum.constant, right.constant);
  for (const auto& [term, count] : right.terms) {
    auto place = std::ranges::lower_bound(sum.terms, std::pair(term, INT64_MIN));
    if (place == sum.terms.end() || place->first != term) place = sum.terms.insert(place, {term, 0});
    accumulate(place->second, count);
    if (place->second == 0) sum.terms.erase(place);
  }
  return sum;
}

std::optional<IndexExpression> exact_sum(const IndexExpression& left, std::int64_t left_factor,
                                         const IndexExpression& right, std::int64_t right_factor) {
  bool fits = true;
  const auto mix = [&](std::int64_t first, std::int64_t second) {
    constexpr __int128 limit = __int128{1} << 62;
    const __int128 total = __int128{first} * left_factor + __int128{second} * right_factor;
    fits = fits && total > -limit && total < limit;
    return static_cast<std::int64_t>(total);
  };
  IndexExpression sum{mix(left.constant, right.constant)};
  sum.terms.reserve(left.terms.size() + right.terms.size());
  auto one = left.terms.begin();
  auto other = right.terms.begin();
  while (one != left.terms.end() || other != right.terms.end()) {
    const TermId first = one != left.terms.end() ? one->first : UINT32_MAX;
    const TermId second = other != right.terms.end() ? other->first : UINT32_MAX;
    const std::int64_t factor =
        mix(first <= second ? one++->second : 0, second <= first ? other++->second : 0);
    if (factor != 0) sum.terms.emplace_back(std::min(first, second), factor);
  }
  return fits ? std::optional(std::move(sum)) : std::nullopt;
}

std::int64_t factor_of(const IndexExpression& expression, TermId term) {
  for (const auto& [id, factor] : expression.terms) {
    if (id == term) return factor;
  }
  return 0;
}

std::int64_t common_factor(const IndexExpression& expression) {
  std::int64_t common = 0;
  for (const auto& [id, factor] : expression.terms)
    common = std::gcd(common, factor == INT64_MIN ? 1 : factor);
  return common;
}

}  // namespace ptxbind::ir
