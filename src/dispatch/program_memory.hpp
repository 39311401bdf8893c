// Memory from the program's own allocator, which we know only by its address.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <ptxbind/memory.hpp>

#include "dispatch/exposed_ranges.hpp"

namespace ptxbind::detail {

/// As Reference::promised_bytes: the pointer may reach all of the driver's allocation that it points into.
inline constexpr std::size_t whole_allocation = SIZE_MAX;

constexpr Reference program_reference(std::uint64_t address) { return {address, nullptr, whole_allocation}; }

/// For fills, copies, uploads and reads on `queue`. Throws if the bytes pass the end of their allocation.
Memory program_memory(const void* address, std::size_t bytes, Queue queue);

/// The allocations behind the addresses of some noted work. The program may free an address and get it back
/// with another size, so nothing is remembered past clear().
class FoundAllocations {
 public:
  /// Null where the driver cannot bound what the address may reach. It lasts until the next call.
  const AddressRange* reach_of(std::uint64_t address) {
    const std::uint32_t hint = hints_[hint_for(address)];
    return hint < found_.size() && found_[hint].holds(address) ? found_[hint].use() : search(address);
  }

  /// Throws if the program has freed one that is in use.
  void check_not_freed() const;

  /// For work that has been launched, where more follows before the program may free anything.
  void end_uses() {
    for (Found& found : found_) found.is_in_use = false;
  }

  void clear() { found_.clear(); }

 private:
  struct Found {
    AddressRange range;
    unsigned long long id;
    bool is_in_use = false;

    const AddressRange* use() {
      is_in_use = true;
      return &range;
    }
    bool holds(std::uint64_t address) const { return address - range.begin < range.end - range.begin; }
  };

  static constexpr int hint_bits = 8;
  static std::size_t hint_for(std::uint64_t address) {
    return address * 0x9e3779b97f4a7c15 >> (64 - hint_bits);
  }

  const AddressRange* search(std::uint64_t address);

  std::vector<Found> found_;
  std::array<std::uint32_t, 1 << hint_bits> hints_{};  ///< where in `found_` such an address was last
};

}  // namespace ptxbind::detail
