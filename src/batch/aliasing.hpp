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

  /// Whether an allocation of the program's starts where another of the run ends, or may end.
  /// A pointer to it could as well be the end of that one.
  bool has_seam() const { return has_seam_; }

 private:
  struct Target {
    std::uint64_t address;
    AddressRange reach;
    std::uint32_t region;
    bool starts_allocation = false;
    bool is_span = false;
  };

  void find_identities(std::span<const NotedPointer> pointers);
  void find_regions();

  std::vector<std::uint32_t> identities_;
  std::vector<Target> targets_;
  std::vector<std::uint32_t> buckets_;
  std::vector<std::uint32_t> by_address_;
  std::vector<std::uint64_t> words_;
  std::uint64_t hash_ = 0;
  bool has_seam_ = false;
};

/// Most runs have the very pointers of an earlier one, and comparing them is ten times as fast.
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
