#include "batch/run.hpp"

#include <cstring>

#include "base/hash.hpp"
#include "dispatch/argument_blocks.hpp"
#include "dispatch/context_memory.hpp"
#include "dispatch/profile.hpp"

namespace ptxbind::detail {
namespace {

using Kind = NotedPointer::Kind;

inline void locate(NotedPointer& pointer, const Reference& reference, Context& context) {
  pointer.address = reference.address;
  if (reference.address == 0) return;
  pointer.kind = Kind::known;
  if (reference.promised_bytes != 0) {
    pointer.reach = {reference.address, reference.address + reference.promised_bytes};
  } else if (reference.owner != nullptr) {
    pointer.reach = reference.owner->range();
  } else if (const auto buffer = context.memory().find_exposed(reference.address)) {
    pointer.reach = *buffer;
  } else {
    pointer.kind = Kind::foreign;
  }
}

}  // namespace

std::byte* Run::append(Note& note, std::size_t size) {
  const std::size_t first = used_words_;
  used_words_ += (size + 7) / 8;
  if (used_words_ > words_.size()) words_.resize(2 * used_words_);
  if (size != 0) words_[used_words_ - 1] = 0;
  note.offset = first * 8;
  note.size = size;
  note.first_pointer = pointers_.size();
  return reinterpret_cast<std::byte*>(words_.data() + first);
}

void Run::add_launch(LoadedKernel& kernel, const Shape& shape, std::span<const std::byte> bytes,
                     std::span<const Argument> arguments) {
  Note& note = notes_.emplace_back();
  note.kernel = &kernel;
  note.identity = kernel.serial();
  note.shape = shape;
  std::ranges::copy(bytes, append(note, bytes.size()));
  const Signature& signature = kernel.signature();
  for (const ir::Slot slot : signature.pointer_slots()) {
    if (!signature.holds_pointer(slot, arguments)) continue;
    NotedPointer& pointer = pointers_.emplace_back();
    pointer.slot = slot;
    if (const Argument& argument = arguments[slot.parameter]; argument.bytes == nullptr) {
      locate(pointer, argument.reference, kernel.context());
    } else {
      Reference member;
      std::memcpy(&member.address, static_cast<const std::byte*>(argument.bytes) + slot.offset,
                  sizeof member.address);
      locate(pointer, member, kernel.context());
    }
    ++note.pointer_count;
  }
}

void Run::add_call(Context& context, std::string_view key, std::span<const BufferUse> reads,
                   std::span<const BufferUse> writes, Action call) {
  using Extent = std::array<std::uint64_t, 2>;
  Note& note = notes_.emplace_back(Note{.identity = stable_hash(key)});
  note.call = calls_.size();
  note.key_size = key.size();
  note.pointer_count = reads.size() + writes.size();
  calls_.push_back(std::move(call));
  std::byte* out = append(note, key.size() + note.pointer_count * sizeof(Extent));
  out = std::ranges::copy(std::as_bytes(std::span(key)), out).out;
  for (const bool written : {false, true}) {
    for (const BufferUse& use : written ? writes : reads) {
      locate(pointers_.emplace_back(NotedPointer{.is_written = written}), use.reference, context);
      const Extent extent{use.reference.address, use.bytes};
      out = std::ranges::copy(std::as_bytes(std::span(extent)), out).out;
    }
  }
}

void Run::clear() {
  notes_.clear();
  pointers_.clear();
  used_words_ = 0;
  calls_.clear();
  ending = nullptr;
}

void Run::launch_plainly(const Note& note, const StreamState& stream) {
  if (note.kernel == nullptr) return call_of(note)(stream.native());
  point_at(reinterpret_cast<std::byte*>(words_.data()) + note.offset, note.kernel->signature().offsets(),
           argument_pointers_);
  launch_on(stream, *note.kernel, note.shape, argument_pointers_.data());
}

}  // namespace ptxbind::detail
