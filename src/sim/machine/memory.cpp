#include "sim/machine/memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "sim/machine/lanes.hpp"
#include "sim/machine/refuse.hpp"

namespace ptxbind::sim {
namespace {

constexpr std::size_t allocation_alignment = 512;
constexpr Address gap_between_allocations = Address{1} << 30;
constexpr std::size_t remembered_frees = 1024;

// Filling all of a large buffer would make the host commit pages that the program may never touch.
constexpr std::size_t junk_bytes = std::size_t{4} << 20;
constexpr int junk = 0xcd;

std::string describe(const Allocation& allocation) {
  const std::string what = allocation.name.empty() ? "buffer" : "variable " + allocation.name;
  return fmt::format("{}-byte {} at {:#x}", allocation.region.bytes, what, allocation.region.base);
}

Address distance(const Region& region, Address address) {
  if (address < region.base) return region.base - address;
  return address - std::min(address, region.base + region.bytes - 1);
}

}  // namespace

const Allocation& Memory::allocate(Allocation allocation, std::size_t bytes) {
  const std::size_t padded = align_up(std::max<std::size_t>(bytes, 1), allocation_alignment);
  decltype(Entry::storage) storage(std::aligned_alloc(allocation_alignment, padded), std::free);
  if (!storage) refuse(Status::out_of_memory, "the host cannot provide {} bytes", bytes);
  std::memset(storage.get(), junk, std::min(bytes, junk_bytes));

  const Address base =
      allocation.is_host_visible() ? reinterpret_cast<Address>(storage.get()) : next_address_;
  next_address_ = has_gaps_
                      ? align_up(next_address_ + bytes + gap_between_allocations, gap_between_allocations)
                      : next_address_ + padded;
  allocation.id = next_id_++;
  allocation.region = {base, bytes, static_cast<std::byte*>(storage.get())};
  if (allocation.kind != Allocation::Kind::pinned) bytes_used_[allocation.device] += bytes;
  return live_.emplace(base, Entry{std::move(allocation), std::move(storage)}).first->second.allocation;
}

void Memory::free(Address base) {
  Allocation& allocation = live_.at(base).allocation;
  if (allocation.kind != Allocation::Kind::pinned) bytes_used_[allocation.device] -= allocation.region.bytes;
  freed_.push_front(std::move(allocation));
  if (freed_.size() > remembered_frees) freed_.pop_back();
  live_.erase(base);
}

void Memory::free_context(std::uint64_t context_id) {
  std::vector<Address> bases;
  for (const auto& [base, entry] : live_) {
    if (entry.allocation.context_id == context_id) bases.push_back(base);
  }
  for (const Address base : bases) free(base);
}

const Allocation* Memory::find(Address address) const {
  const auto after = live_.upper_bound(address);
  if (after == live_.begin()) return nullptr;
  const Allocation& allocation = std::prev(after)->second.allocation;
  return allocation.region.holds(address, 1) ? &allocation : nullptr;
}

std::string Memory::explain(Address address, std::size_t bytes) const {
  if (const Allocation* holder = find(address)) {
    return fmt::format("{} offset {} of the {}",
                       holder->region.holds(address, bytes) ? "is at" : "runs past the end from",
                       address - holder->region.base, describe(*holder));
  }
  for (const Allocation& freed : freed_) {
    if (freed.region.holds(address, 1)) return fmt::format("is in the freed {}", describe(freed));
  }
  if (address < 65536) return "goes through a null pointer";

  const auto nearest = std::ranges::min_element(
      live_, {}, [&](const auto& entry) { return distance(entry.second.allocation.region, address); });
  // Pinned buffers lie among the host's other memory, so only a short distance from one says anything.
  const int near_bits = is_host_address(address) ? 16 : 40;
  if (nearest == live_.end() || distance(nearest->second.allocation.region, address) >> near_bits != 0)
    return is_host_address(address) ? "is near no buffer and may be a host pointer" : "is near no buffer";
  const Allocation& allocation = nearest->second.allocation;
  const Region& region = allocation.region;
  if (address < region.base)
    return fmt::format("is {} bytes before the {}", region.base - address, describe(allocation));
  return fmt::format("is {} bytes past the end of the {}", address - region.base - region.bytes,
                     describe(allocation));
}

std::size_t Memory::bytes_used(int device) const {
  const auto found = bytes_used_.find(device);
  return found == bytes_used_.end() ? 0 : found->second;
}

std::size_t Memory::buffer_count() const {
  return std::ranges::count_if(live_, [](const auto& entry) { return entry.second.allocation.name.empty(); });
}

}  // namespace ptxbind::sim
