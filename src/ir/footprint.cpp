#include "ir/footprint.hpp"

#include <algorithm>
#include <cstdlib>

#include "ir/analysis/elementwise.hpp"

namespace ptxbind::ir {
namespace {

// From the shortest stride up, each must step over all that the shorter ones cover, as a number's digits do.
bool keeps_threads_apart(const Footprint& footprint, const Shape& shape) {
  const auto counts = index_counts(shape);
  std::array<std::pair<std::int64_t, std::int64_t>, 6> axes;
  for (std::size_t i = 0; i < axes.size(); ++i) axes[i] = {std::abs(footprint.strides[i]), counts[i]};
  std::sort(axes.begin(), axes.end());
  std::int64_t covered = footprint.end - footprint.begin;
  for (const auto& [stride, count] : axes) {
    if (count > 1 && stride < covered) return false;
    covered += stride * (count - 1);
  }
  return true;
}

}  // namespace

std::optional<Footprint> combine(const Footprint& first, const Footprint& second, const Shape& shape) {
  const Footprint both{first.strides, std::min(first.begin, second.begin), std::max(first.end, second.end)};
  if (first.strides != second.strides || !keeps_threads_apart(both, shape)) return std::nullopt;
  return both;
}

Result<std::vector<PointerUse>> footprints(const Module& kernel, std::span<const Slot> pointers,
                                           const Shape& shape) {
  return attempt([&] { return analyze_elementwise(kernel, pointers, shape).uses; });
}

}  // namespace ptxbind::ir
