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

}  // namespace

std::pair<std::int64_t, std::int64_t> Footprint::span() const {
  std::pair bounds(begin, end);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    (strides[axis] < 0 ? bounds.first : bounds.second) += strides[axis] * (lengths[axis] - 1);
  }
  return bounds;
}

AccessSet join(const AccessSet& first, const AccessSet& second) {
  if (first.is_empty() || second.is_empty()) return first.is_empty() ? second : first;
  AccessSet both{first.reads || second.reads, first.writes || second.writes,
                 first.may_read_stale || second.may_read_stale};
  const std::optional<Footprint>& one = first.footprint;
  const std::optional<Footprint>& other = second.footprint;
  if (one && other && one->lengths == other->lengths && one->strides == other->strides) {
    both.footprint = {one->lengths, one->strides, std::min(one->begin, other->begin),
                      std::max(one->end, other->end)};
  }
  return both;
}

Dependence dependence(const AccessSet& first, const AccessSet& second) {
  if (first.is_empty() || second.is_empty() || (!first.writes && !second.writes)) return Dependence::none;
  const std::optional<Footprint> both = join(first, second).footprint;
  return both && keeps_threads_apart(*both) ? Dependence::within_threads : Dependence::across_threads;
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
