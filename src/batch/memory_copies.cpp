#include "batch/memory_copies.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "dispatch/argument_blocks.hpp"

namespace ptxbind::detail {
namespace {

using driver::api;

// A kernel may choose its way by a pointer's alignment, so a copy keeps this much of it.
constexpr std::uint64_t kept_alignment = 256;

std::span<const NotedPointer> noted_pointers(const Run& run, const Note& note) {
  return std::span(run.pointers()).subspan(note.first_pointer, note.pointer_count);
}

/// Those that overlap or touch become one.
std::vector<AddressRange> joined(std::vector<AddressRange> ranges) {
  std::ranges::sort(ranges, {}, &AddressRange::begin);
  std::vector<AddressRange> result;
  for (const AddressRange& range : ranges) {
    if (result.empty() || range.begin > result.back().end) result.push_back(range);
    result.back().end = std::max(result.back().end, range.end);
  }
  return result;
}

}  // namespace

MemoryCopies::MemoryCopies(const Run& run, std::span<const std::uint32_t> notes, const StreamState& stream)
    : stream_(stream) {
  std::vector<AddressRange> reaches;
  std::set<std::uint64_t> cuts;  // Wherever one allocation may end and the next begin.
  for (const std::uint32_t note : notes) {
    for (const NotedPointer& pointer : noted_pointers(run, run.notes()[note])) {
      if (pointer.kind != NotedPointer::Kind::known) continue;
      reaches.push_back(pointer.reach);
      cuts.insert({pointer.reach.begin, pointer.reach.end});
      // Only the reach of a pointer in a struct can have two buffers, which meet at its address.
      if (run.notes()[note].kernel->signature().kernel().parameters[pointer.slot.parameter].type.kind ==
          ValueType::Kind::record)
        cuts.insert(pointer.address);
    }
  }
  for (const AddressRange& whole : joined(std::move(reaches))) {
    const std::uint64_t start = whole.begin - whole.begin % kept_alignment;
    const std::uint64_t block =
        blocks_.emplace_back(OwnedDeviceMemory::create(stream.context(), api().cuMemAlloc, whole.end - start))
            .get();
    for (auto cut = cuts.find(whole.begin); *cut != whole.end; ++cut)
      pieces_.push_back({{*cut, *std::next(cut)}, block + (*cut - start)});
  }
}

MemoryCopies::Contents MemoryCopies::read(bool copies) const {
  Contents contents;
  for (const auto& [range, copy] : pieces_) {
    std::vector<std::byte>& bytes = contents.emplace_back(range.end - range.begin);
    api().cuMemcpyDtoHAsync(bytes.data(), copies ? copy : range.begin, bytes.size(), stream_.native());
  }
  api().cuStreamSynchronize(stream_.native());
  return contents;
}

void MemoryCopies::write_copies(const Contents& contents) const {
  for (std::size_t i = 0; i < pieces_.size(); ++i)
    api().cuMemcpyHtoDAsync(pieces_[i].copy, contents[i].data(), contents[i].size(), stream_.native());
  api().cuStreamSynchronize(stream_.native());
}

void MemoryCopies::launch(const Run& run, const Note& note) const {
  const std::span<const std::size_t> offsets = note.kernel->signature().offsets();
  std::vector<std::byte> bytes(run.bytes() + note.offset, run.bytes() + note.offset + note.size);
  for (const NotedPointer& pointer : noted_pointers(run, note)) {
    if (pointer.kind != NotedPointer::Kind::known) continue;
    const Piece& piece = *std::ranges::lower_bound(pieces_, pointer.reach.begin, {},
                                                   [](const Piece& each) { return each.range.begin; });
    const std::uint64_t moved = piece.copy + (pointer.address - piece.range.begin);
    std::memcpy(&bytes[offsets[pointer.slot.parameter] + pointer.slot.offset], &moved, sizeof moved);
  }
  std::vector<void*> arguments;
  point_at(bytes.data(), offsets, arguments);
  note.kernel->launch(note.shape, stream_.native(), arguments.data());
}

std::uint64_t MemoryCopies::original_of(std::uint64_t address) const {
  for (const auto& [range, copy] : pieces_) {
    if (address - copy <= range.end - range.begin) return range.begin + (address - copy);
  }
  return address;
}

}  // namespace ptxbind::detail
