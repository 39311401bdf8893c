#include "batch/aliasing.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "batch/word_hash.hpp"

namespace ptxbind::detail {
namespace {

constexpr std::uint32_t none = UINT32_MAX;
constexpr int index_bits = 22;  // 1,024 launches of 4,096 pointers each

// Together they keep a batch's cache under about 30 MB.
constexpr int cache_bits = 7;
constexpr std::size_t most_pointers_to_cache = 2048;

}  // namespace

void Aliasing::find_identities(std::span<const NotedPointer> pointers) {
  identities_.assign(pointers.size(), none);
  targets_.clear();
  // Open addressing: this runs on every submit,
  // and a std::unordered_map would cost more than the launches save.
  buckets_.assign(std::bit_ceil(2 * pointers.size() + 2), none);
  const int shift = 64 - std::countr_zero(buckets_.size());
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    const NotedPointer& pointer = pointers[i];
    if (pointer.kind != NotedPointer::Kind::known) continue;
    std::size_t bucket = pointer.address * golden_ratio >> shift;
    while (buckets_[bucket] != none && targets_[buckets_[bucket]].address != pointer.address) {
      bucket = (bucket + 1) & (buckets_.size() - 1);
    }
    if (buckets_[bucket] == none) {
      buckets_[bucket] = targets_.size();
      targets_.push_back({pointer.address, pointer.reach, none});
    }
    identities_[i] = buckets_[bucket];
    targets_[identities_[i]].starts_allocation |= pointer.starts_allocation;
    targets_[identities_[i]].is_span |= pointer.is_span;
    AddressRange& reach = targets_[identities_[i]].reach;
    reach = {std::min(reach.begin, pointer.reach.begin), std::max(reach.end, pointer.reach.end)};
  }
}

/// A region is named after its first identity, which does not depend on where in memory it lies.
void Aliasing::find_regions() {
  by_address_.resize(targets_.size());
  std::iota(by_address_.begin(), by_address_.end(), 0);
  std::ranges::sort(by_address_, {},
                    [this](std::uint32_t identity) { return targets_[identity].reach.begin; });
  has_seam_ = false;
  std::uint64_t end = 0;
  bool has_span = false;
  for (auto first = by_address_.begin(); first != by_address_.end();) {
    const std::uint64_t end_before = std::exchange(end, targets_[*first].reach.end);
    const bool follows_span = std::exchange(has_span, false);
    auto last = first;
    for (; last != by_address_.end() && targets_[*last].reach.begin < end; ++last) {
      end = std::max(end, targets_[*last].reach.end);
      has_span |= targets_[*last].is_span;
      has_seam_ |=
          targets_[*last].starts_allocation && (follows_span || targets_[*last].address == end_before);
    }
    last = std::max(last, first + 1);
    const std::uint32_t name = *std::min_element(first, last);
    for (; first != last; ++first) targets_[*first].region = name;
  }
}

void Aliasing::describe(std::span<const NotedPointer> pointers) {
  find_identities(pointers);
  find_regions();
  words_.resize(pointers.size());
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    const NotedPointer& pointer = pointers[i];
    // The kernel decides where its structs have pointers, but in bare PTX not which parameters are pointers.
    const std::uint64_t use = pointer.slot.parameter << 6 |
                              (has_seam_ && pointer.starts_allocation ? 32 : 0) |
                              (pointer.owner == nullptr ? 16 : 0) | (pointer.is_dead_after ? 8 : 0) |
                              static_cast<unsigned>(pointer.kind) << 1 | (pointer.is_written ? 1 : 0);
    words_[i] = use << 2 * index_bits |
                (identities_[i] != none ? std::uint64_t{identity(i)} << index_bits | region(i) : 0);
  }
  hash_ = hash_of_words(words_);
}

const Aliasing& AliasingCache::of(const Run& run) {
  static_assert(std::has_unique_object_representations_v<NotedPointer>);
  const std::span pointers = run.pointers();
  entries_.resize(1 << cache_bits);
  Entry& entry = entries_[run.address_hash() >> (64 - cache_bits)];
  // Addresses that never return are not worth a copy.
  const bool has_returned = std::exchange(entry.address_hash, run.address_hash()) == run.address_hash();
  if (pointers.size() == entry.pointers.size() &&
      (pointers.empty() || std::memcmp(pointers.data(), entry.pointers.data(), pointers.size_bytes()) == 0))
    return entry.aliasing;
  latest_.describe(pointers);
  if (!has_returned || pointers.size() > most_pointers_to_cache) return latest_;
  entry = {run.address_hash(), {pointers.begin(), pointers.end()}, latest_};
  return entry.aliasing;
}

}  // namespace ptxbind::detail
