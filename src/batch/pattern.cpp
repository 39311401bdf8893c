#include "batch/pattern.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>

namespace ptxbind::detail {
namespace {

constexpr std::uint32_t none = UINT32_MAX;
constexpr int index_bits = 22;  // 1,024 launches of 4,096 pointers each
constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

/// Each word is mixed with its position and not with the hash so far, so the multiplications overlap.
std::uint64_t hash_of(std::span<const std::uint64_t> words) {
  std::uint64_t hash = 0;
  std::uint64_t position = 0;
  for (const std::uint64_t word : words) {
    const std::uint64_t mixed = (word + (position += golden_ratio)) * golden_ratio;
    hash += mixed ^ (mixed >> 29);
  }
  return hash;
}

std::uint64_t pair(std::uint64_t high, std::uint64_t low) { return high << 32 | low; }

}  // namespace

void Pattern::find_identities(const std::vector<NotedPointer>& pointers) {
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
    AddressRange& reach = targets_[identities_[i]].reach;
    reach = {std::min(reach.begin, pointer.reach.begin), std::max(reach.end, pointer.reach.end)};
  }
}

/// A region is named after its first identity, which does not depend on where in memory it lies.
void Pattern::find_regions() {
  by_address_.resize(targets_.size());
  std::iota(by_address_.begin(), by_address_.end(), 0);
  std::ranges::sort(by_address_, {},
                    [this](std::uint32_t identity) { return targets_[identity].reach.begin; });
  for (auto first = by_address_.begin(); first != by_address_.end();) {
    auto last = first;
    for (std::uint64_t end = targets_[*first].reach.end;
         last != by_address_.end() && targets_[*last].reach.begin < end; ++last) {
      end = std::max(end, targets_[*last].reach.end);
    }
    last = std::max(last, first + 1);
    const std::uint32_t name = *std::min_element(first, last);
    for (; first != last; ++first) targets_[*first].region = name;
  }
}

void Pattern::describe(const Run& run) {
  find_identities(run.pointers());
  find_regions();
  words_.resize(4 * run.notes().size() + run.pointers().size());
  std::uint64_t* out = words_.data();
  for (const Note& note : run.notes()) {
    *out++ = note.work;
    *out++ = pair(note.size, note.pointer_count << 1 | (note.kernel == nullptr ? 1 : 0)) ^ note.state << 1;
  }
  for (std::size_t i = 0; i < run.pointers().size(); ++i) {
    const NotedPointer& pointer = run.pointers()[i];
    // The kernel decides where its structs have pointers, but in bare PTX not which parameters are pointers.
    const std::uint64_t use = pointer.slot.parameter << 4 | (pointer.is_dead_after ? 8 : 0) |
                              static_cast<unsigned>(pointer.kind) << 1 | (pointer.is_written ? 1 : 0);
    *out++ = use << 2 * index_bits |
             (identities_[i] != none ? std::uint64_t{identity(i)} << index_bits | region(i) : 0);
  }
  const std::span<const std::uint64_t> without_shapes(words_.data(), out);
  for (const Note& note : run.notes()) {
    const auto& [grid, block] = std::tie(note.shape.grid, note.shape.block);
    *out++ = pair(grid[0], grid[1] << 16 | grid[2]);
    *out++ = pair(note.shape.shared_bytes, block[0] | block[1] << 11 | block[2] << 22);
  }
  any_shape_ = {without_shapes, hash_of(without_shapes)};
  exact_ = {words_, any_shape_.hash + hash_of(std::span(words_).subspan(without_shapes.size()))};
}

}  // namespace ptxbind::detail
