#include "sim/machine/early_start.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ptxbind::sim {

EarlyStart::EarlyStart(const Launch& launch, const Memory& memory, WarpPool& pool) {
  if (launch.program->has_noncoherent_loads) take_snapshots(launch, memory);
  while (started_blocks_ < volume(launch.grid) && blocks_.size() < launch.resident_blocks) {
    Block& block = blocks_.emplace_back();
    block.start(launch, memory, started_blocks_++, this);
    const bool has_exited = block.run(pool);
    instructions_ += block.take_instruction_count();
    if (has_exited) blocks_.pop_back();
  }
  has_signalled_ =
      started_blocks_ == volume(launch.grid) && std::ranges::all_of(blocks_, &Block::has_signalled);
}

std::list<Block> EarlyStart::release() {
  is_released_ = true;
  return std::exchange(blocks_, {});
}

void EarlyStart::take_snapshots(const Launch& launch, const Memory& memory) {
  for (std::size_t at = 0; at + sizeof(Address) <= launch.arguments.size(); at += sizeof(Address)) {
    Address address = 0;
    std::memcpy(&address, &launch.arguments[at], sizeof address);
    const Allocation* buffer = memory.find(address);
    if (buffer == nullptr) continue;
    const Region& region = buffer->region;
    if (std::ranges::count(snapshots_, region.data, &Snapshot::original) == 0)
      snapshots_.push_back({region.data, {region.data, region.data + region.bytes}});
  }
}

std::byte* EarlyStart::as_at_start(std::byte* bytes) {
  for (Snapshot& snapshot : snapshots_) {
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(bytes) - reinterpret_cast<std::uintptr_t>(snapshot.original);
    if (offset < snapshot.bytes.size()) return &snapshot.bytes[offset];
  }
  return bytes;
}

}  // namespace ptxbind::sim
