#pragma once

#include <cstdint>
#include <vector>

#include "batch/run.hpp"

namespace ptxbind::detail {

/// Which of a run's pointers are equal or may overlap, whatever their addresses.
class Aliasing {
 public:
  /// It reuses the memory of the last.
  void describe(std::span<const NotedPointer> pointers);

  /// One for each pointer.
  std::span<const std::uint64_t> words() const { return words_; }
  std::uint64_t hash() const { return hash_; }

  /// Equal for equal addresses. Null and foreign pointers have neither this nor a region.
  std::uint32_t identity(std::size_t pointer) const { return identities_[pointer]; }

  /// Pointers of different regions cannot reach the same byte.
  std::uint32_t region(std::size_t pointer) const { return targets_[identities_[pointer]].region; }

 private:
  struct Target {
    std::uint64_t address;
    AddressRange reach;
    std::uint32_t region;
  };

  void find_identities(std::span<const NotedPointer> pointers);
  void find_regions();

  std::vector<std::uint32_t> identities_;
  std::vector<Target> targets_;
  std::vector<std::uint32_t> buckets_;
  std::vector<std::uint32_t> by_address_;
  std::vector<std::uint64_t> words_;
  std::uint64_t hash_ = 0;
};

/// Most runs have the very pointers of an earlier one, and comparing them takes a tenth as long as
/// describing.
class AliasingCache {
 public:
  /// Valid until the next call.
  const Aliasing& of(const Run& run);

 private:
  struct Entry {
    std::uint64_t address_hash = 0;
    std::vector<NotedPointer> pointers;
    Aliasing aliasing;
  };

  std::vector<Entry> entries_;
  Aliasing latest_;
};

}  // namespace ptxbind::detail
