#include "ir/analysis/access_set.hpp"

#include <algorithm>
#include <cstdlib>

namespace ptxbind::ir {
namespace {

// From the shortest stride up, each must step over all that the shorter ones cover, as a number's digits do.
bool keeps_threads_apart(const Footprint& footprint) {
  std::array<std::pair<std::int64_t, std::int64_t>, std::tuple_size_v<AxisNumbers>> axes;
  for (std::size_t i = 0; i < axes.size(); ++i)
    axes[i] = {std::abs(footprint.strides[i]), footprint.lengths[i]};
  std::ranges::sort(axes);
  std::int64_t covered = footprint.end - footprint.begin;
  for (const auto& [stride, length] : axes) {
    if (length > 1 && stride < covered) return false;
    covered += stride * (length - 1);
  }
  return true;
}

// Every pair of them may need a proof.
constexpr std::size_t most_patterns = 40;

std::optional<std::vector<AccessPattern>> join_patterns(const AccessSet& first, const AccessSet& second) {
  if (!first.patterns || !second.patterns) return std::nullopt;
  std::vector<AccessPattern> all = *first.patterns;
  for (const AccessPattern& pattern : *second.patterns) {
    const auto same = std::ranges::find_if(all, [&](const auto& each) { return each.has_bytes_of(pattern); });
    if (same == all.end()) {
      all.push_back(pattern);
    } else {
      same->writes |= pattern.writes;
    }
  }
  return all.size() <= most_patterns ? std::optional(std::move(all)) : std::nullopt;
}

std::optional<Footprint> join_footprints(const AccessSet& first, const AccessSet& second) {
  const std::optional<Footprint>& one = first.footprint;
  const std::optional<Footprint>& other = second.footprint;
  if (!one || !other || one->lengths != other->lengths || one->strides != other->strides) return std::nullopt;
  return Footprint{one->lengths, one->strides, std::min(one->begin, other->begin),
                   std::max(one->end, other->end)};
}

// Asks about each pair in which one writes. Without patterns, the answer is yes.
template <class Test>
bool any_pair(const AccessSet& first, const AccessSet& second, const Test& test) {
  if (!first.patterns || !second.patterns) return true;
  return std::ranges::any_of(*first.patterns, [&](const AccessPattern& one) {
    return std::ranges::any_of(*second.patterns, [&](const AccessPattern& other) {
      return (one.writes || other.writes) && test(one, other);
    });
  });
}

bool may_matter(const AccessSet& first, const AccessSet& second) {
  return !first.is_empty() && !second.is_empty() && (first.writes || second.writes);
}

}  // namespace

ByteRange Footprint::span() const {
  std::pair bounds(begin, end);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    (strides[axis] < 0 ? bounds.first : bounds.second) += strides[axis] * (lengths[axis] - 1);
  }
  return bounds;
}

std::optional<ByteRange> AccessSet::span() const {
  if (!patterns || patterns->empty()) return footprint ? std::optional(footprint->span()) : std::nullopt;
  ByteRange all = patterns->front().span;
  for (const AccessPattern& each : *patterns)
    all = {std::min(all.first, each.span.first), std::max(all.second, each.span.second)};
  return all;
}

AccessSet join(const AccessSet& first, const AccessSet& second) {
  if (first.is_empty() || second.is_empty()) return first.is_empty() ? second : first;
  return {first.reads || second.reads, first.writes || second.writes,
          first.may_read_stale || second.may_read_stale, join_footprints(first, second),
          join_patterns(first, second)};
}

Dependence dependence(const AccessSet& first, const AccessSet& second) {
  if (!may_matter(first, second)) return Dependence::none;
  const std::optional<Footprint> both = join_footprints(first, second);
  const bool is_apart =
      (both && keeps_threads_apart(*both)) || !any_pair(first, second, may_meet_across_threads);
  return is_apart ? Dependence::within_threads : Dependence::across_threads;
}

bool may_conflict(const AccessSet& first, const AccessSet& second, std::int64_t distance) {
  if (!may_matter(first, second)) return false;
  const auto one = first.span();
  const auto other = second.span();
  return (!one || !other || overlap(*one, *other, distance)) &&
         any_pair(first, second, [&](const AccessPattern& left, const AccessPattern& right) {
           return may_meet(left, right, distance);
         });
}

std::vector<StaleRead> stale_reads(std::span<const AccessSet> pointers) {
  std::vector<StaleRead> pairs;
  for (std::size_t read = 0; read < pointers.size(); ++read) {
    for (std::size_t written = 0; pointers[read].may_read_stale && written < pointers.size(); ++written) {
      if (pointers[written].writes) pairs.push_back({read, written});
    }
  }
  return pairs;
}

}  // namespace ptxbind::ir
