#include "dispatch/exposed_ranges.hpp"

#include <algorithm>

namespace ptxbind::detail {

void ExposedRanges::remember(const AddressRange& range, Exposure exposure, bool is_on_host) {
  const std::lock_guard lock(mutex_);
  Exposed& known = exposed_[range.begin];
  if (is_on_host && known.exposure == Exposure::none) on_host_.push_back(range);
  known = {range.end, std::max(known.exposure, exposure)};
}

void ExposedRanges::forget(const AddressRange& range) {
  const std::lock_guard lock(mutex_);
  exposed_.erase(range.begin);
  std::erase(on_host_, range);
}

std::vector<AddressRange> ExposedRanges::on_host() {
  const std::lock_guard lock(mutex_);
  return on_host_;
}

std::optional<AddressRange> ExposedRanges::find(std::uint64_t address) {
  const std::lock_guard lock(mutex_);
  auto entry = exposed_.upper_bound(address);
  if (entry == exposed_.begin() || address >= (--entry)->second.end) return {};
  AddressRange range{entry->first, entry->second.end};
  if (entry != exposed_.begin() && (--entry)->second.end == address &&
      entry->second.exposure == Exposure::to_the_end) {
    range.begin = entry->first;
  }
  return range;
}

}  // namespace ptxbind::detail
