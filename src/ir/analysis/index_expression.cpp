#include "ir/analysis/index_expression.hpp"

#include <algorithm>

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

}  // namespace ptxbind::ir
