#include "ir/analysis/access_pattern.hpp"

#include <algorithm>
#include <vector>

#include "ir/analysis/inequalities.hpp"

namespace ptxbind::ir {
namespace {

// Added to the second pattern's terms, so that both can stand in one system.
constexpr TermId second_copy = 1 << 20;

template <class Visit>
void for_each_row(AccessPattern& pattern, const Visit& visit) {
  visit(pattern.offset);
  std::ranges::for_each(pattern.conditions, visit);
}

// Where two axes occur only as `low + length * high`, that sum becomes one axis. It tells the same threads
// apart, and is much easier to reason about.
void merge_axes(std::initializer_list<AccessPattern*> patterns) {
  AxisNumbers lengths = (*patterns.begin())->lengths;
  const auto merge = [&](TermId low, TermId high) {
    bool fits =
        low != high && lengths[low] > 1 && lengths[high] > 1 && lengths[low] < Range::limit / lengths[high];
    for (const auto* each = patterns.begin(); fits && each != patterns.end(); ++each) {
      for_each_row(**each, [&](const IndexExpression& row) {
        fits = fits && __int128{factor_of(row, low)} * lengths[low] == factor_of(row, high);
      });
    }
    if (!fits) return false;
    lengths[low] *= std::exchange(lengths[high], 1);
    for (AccessPattern* pattern : patterns) {
      pattern->lengths = lengths;
      for_each_row(*pattern, [&](IndexExpression& row) {
        std::erase_if(row.terms, [&](const auto& term) { return term.first == high; });
      });
    }
    return true;
  };
  for (TermId low = 0; low < axis_count; ++low) {
    for (TermId high = 0; high < axis_count;) high = merge(low, high) ? 0 : high + 1;
  }
}

void add_axis_ranges(AccessPattern& pattern) {
  for (TermId axis = 0; axis < axis_count; ++axis) {
    if (pattern.lengths[axis] == 1) continue;
    pattern.conditions.push_back({0, {{axis, 1}}});
    pattern.conditions.push_back({pattern.lengths[axis] - 1, {{axis, -1}}});
  }
}

// What holds if a thread of the one and a thread of the other touch the same byte.
Conditions meeting(AccessPattern first, AccessPattern second, std::int64_t distance) {
  add_axis_ranges(first);
  add_axis_ranges(second);
  for_each_row(second, [](IndexExpression& row) {
    for (auto& term : row.terms) term.first += second_copy;
  });
  Conditions all = std::move(first.conditions);
  all.insert(all.end(), second.conditions.begin(), second.conditions.end());
  const IndexExpression lead = add(add(second.offset, {distance}), first.offset, -1);
  all.push_back(add({first.size - 1}, lead, -1));
  all.push_back(add({second.size - 1}, lead));
  return all;
}

}  // namespace

bool overlap(const ByteRange& first, const ByteRange& second, std::int64_t distance) {
  return first.first - second.second < distance && distance < first.second - second.first;
}

std::optional<AccessPattern> make_pattern(const AxisNumbers& lengths, const IndexExpression& offset,
                                          std::int64_t size, const Conditions& facts) {
  AccessPattern pattern{lengths, offset, size, facts};
  std::vector<TermId> own;
  for_each_row(pattern, [&](IndexExpression& row) {
    for (auto& [term, factor] : row.terms) {
      if (term < axis_count) continue;
      if (std::ranges::count(own, term) == 0) own.push_back(term);
      term = axis_count + (std::ranges::find(own, term) - own.begin());
    }
    std::ranges::sort(row.terms);
  });
  std::ranges::sort(pattern.conditions);

  AccessPattern whole = pattern;
  merge_axes({&whole});
  add_axis_ranges(whole);
  const std::optional<Range> offsets = range_given(whole.offset, whole.conditions);
  if (offsets && !offsets->is_bounded()) return std::nullopt;
  if (offsets) pattern.span = {offsets->low, offsets->high + size};
  return pattern;
}

bool may_meet(const AccessPattern& first, const AccessPattern& second, std::int64_t distance) {
  if (!overlap(first.span, second.span, distance)) return false;
  AccessPattern one = first;
  AccessPattern other = second;
  merge_axes({&one});
  merge_axes({&other});
  return may_hold(meeting(std::move(one), std::move(other), distance));
}

bool may_meet_across_threads(const AccessPattern& first, const AccessPattern& second) {
  if (first.lengths != second.lengths || !overlap(first.span, second.span)) return may_meet(first, second, 0);
  AccessPattern one = first;
  AccessPattern other = second;
  merge_axes({&one, &other});
  Conditions all = meeting(one, other, 0);
  // The threads differ first on some axis, and one of them is ahead there.
  for (TermId axis = 0; axis < axis_count; ++axis) {
    if (one.lengths[axis] == 1) continue;
    const IndexExpression lead{0, {{axis, 1}, {axis + second_copy, -1}}};
    for (const std::int64_t sign : {1, -1}) {
      all.push_back(add({-1}, lead, sign));
      if (may_hold(all)) return true;
      all.pop_back();
      if (first.has_bytes_of(second)) break;  // the other direction is its mirror image
    }
    all.insert(all.end(), {lead, add({}, lead, -1)});
  }
  return false;
}

}  // namespace ptxbind::ir
