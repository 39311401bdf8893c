#include "sim/machine/heap.hpp"

#include <algorithm>

namespace ptxbind::sim {

Address Heap::allocate(std::size_t bytes) {
  if (bytes > capacity) return 0;
  bytes = align_up(std::max<std::size_t>(bytes, 1), 16);
  const std::lock_guard lock(mutex_);
  const auto gap = std::ranges::find_if(gaps_, [&](const auto& entry) { return entry.second >= bytes; });
  if (gap == gaps_.end()) return 0;
  const auto [address, available] = *gap;
  gaps_.erase(gap);
  if (available > bytes) gaps_[address + bytes] = available - bytes;
  blocks_[address] = bytes;
  return address;
}

bool Heap::free(Address address) {
  const std::lock_guard lock(mutex_);
  auto block = blocks_.extract(address);
  if (!block) return false;
  if (const auto next = gaps_.extract(address + block.mapped())) block.mapped() += next.mapped();
  const auto gap = gaps_.insert(std::move(block)).position;
  if (gap == gaps_.begin()) return true;
  if (auto& [before, bytes] = *std::prev(gap); before + bytes == address) {
    bytes += gap->second;
    gaps_.erase(gap);
  }
  return true;
}

}  // namespace ptxbind::sim
