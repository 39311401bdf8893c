#include "batch/run.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/hash.hpp"
#include "dispatch/argument_blocks.hpp"
#include "dispatch/enqueue.hpp"
#include "dispatch/pending_read.hpp"

namespace ptxbind::detail {

using PointerKind = NotedPointer::Kind;

inline void Run::mix_in_address(std::uint64_t address) {
  address_hash_ = std::rotl(address_hash_ + address, 23) * golden_ratio;
}

inline void Run::locate(NotedPointer& pointer, const Reference& reference) {
  pointer.address = reference.address;
  if (reference.address == 0) return;
  pointer.kind = PointerKind::known;
  mix_in_address(reference.address);
  if (reference.owner != nullptr) {
    pointer.owner = reference.owner;
    has_host_memory_ |= reference.owner->kind() != MemoryKind::device;
    pointer.reach = reference.owner->range();
    return buffers_.push_back(reference.owner);
  }
  has_bare_addresses_ = true;
  if (reference.promised_bytes == 0) {
    pointer.kind =
        PointerKind::foreign;  // Wherever it points, it may be the end of an array that lies before.
    return;
  }
  if (reference.promised_bytes != whole_allocation) {
    pointer.reach = {reference.address, reference.address + reference.promised_bytes};
    pointer.is_span = true;
  } else if (const AddressRange* allocation = program_allocations_.reach_of(reference.address)) {
    pointer.reach = *allocation;
    pointer.starts_allocation = reference.address == allocation->begin;
  } else {
    pointer.kind = PointerKind::foreign;
    return;
  }
  has_spans_ = true;
  for (const std::uint32_t member : found_by_address_) pointers_[member].kind = PointerKind::foreign;
  found_by_address_.clear();
}

/// A struct holds bare addresses. One that lies in a buffer of ours may yet be the end of another library's
/// array. That can only matter beside a device_span(), since all other work with that array keeps its place.
void Run::locate_member(NotedPointer& pointer, std::uint64_t address, Context& context) {
  locate(pointer, {.address = address});
  if (address == 0 || has_spans_) return;
  if (const auto buffer = context.part<ExposedRanges>().find(address)) {
    pointer.kind = PointerKind::known;
    pointer.reach = *buffer;
    found_by_address_.push_back(&pointer - pointers_.data());
  }
}

inline std::byte* Run::append(Note& note, std::size_t size) {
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
  Note& note = notes_.emplace_back(Note{.kernel = &kernel, .work = kernel.serial(), .shape = shape});
  std::copy_n(bytes.data(), bytes.size(), append(note, bytes.size()));  // g++ makes ranges::copy a loop
  has_unbounded_ |= !kernel.is_bounded(arguments);
  const Signature& signature = kernel.signature();
  for (const ir::Slot slot : signature.pointer_slots()) {
    if (!signature.holds_pointer(slot, arguments)) continue;
    NotedPointer& pointer = pointers_.emplace_back();
    pointer.slot = slot;
    if (const Argument& argument = arguments[slot.parameter]; argument.bytes == nullptr) {
      locate(pointer, argument.reference);
    } else {
      std::uint64_t address = 0;
      std::memcpy(&address, static_cast<const std::byte*>(argument.bytes) + slot.offset, sizeof address);
      locate_member(pointer, address, kernel.context());
    }
    ++note.pointer_count;
  }
}

void Run::add_call(const CallDescription& description, Action call) {
  const auto& [key, values, reads, writes, state] = description;
  using Extent = std::array<std::uint64_t, 2>;
  Note& note = notes_.emplace_back(Note{.work = stable_hash(key)});
  note.call = calls_.size();
  note.key_size = key.size();
  note.pointer_count = reads.size() + writes.size();
  calls_.push_back({std::move(call), states_.size(), state ? state->size() : 0});
  if (state) {
    note.state = 1;
    for (const std::string_view name : *state) note.state += states_.emplace_back(stable_hash(name)) << 1;
  }
  // Captures are found by these bytes, so they must tell where the key and the values end.
  const std::array<std::uint32_t, 2> sizes{note.key_size, static_cast<std::uint32_t>(values.size())};
  std::byte* out =
      append(note, key.size() + values.size() + note.pointer_count * sizeof(Extent) + sizeof sizes);
  out = std::ranges::copy(std::as_bytes(std::span(key)), out).out;
  out = std::ranges::copy(std::as_bytes(std::span(values)), out).out;
  for (const bool written : {false, true}) {
    for (const BufferUse& use : written ? writes : reads) {
      locate(pointers_.emplace_back(NotedPointer{.is_written = written}), use.reference);
      const Extent extent{use.reference.address, use.bytes};
      out = std::ranges::copy(std::as_bytes(std::span(extent)), out).out;
    }
  }
  std::ranges::copy(std::as_bytes(std::span(sizes)), out);
}

void Run::add_read(std::shared_ptr<ReadState> read, Allocation& buffer) {
  read->add_to(read_launch_);
  if (buffer.is_programs_own()) program_allocations_.reach_of(read->address());  // to see if it is freed
  reads_.push_back(std::move(read));
  add_read_buffer(buffer);
}

void Run::add_read(std::shared_ptr<UnaskedRead> read) {
  read->slot->add_to(read_launch_);
  add_read_buffer(*unasked_reads_.emplace_back(std::move(read))->from.owner);
}

void Run::add_read_buffer(Allocation& buffer) {
  if (!keeps_to_own_buffers()) read_launch_.order_host_memory();
  buffers_.push_back(&buffer);
  ++ending_buffers_;
}

bool Run::ends_with(const Allocation* buffer) const {
  return std::ranges::count(buffers().last(ending_buffers_), buffer) != 0;
}

bool Run::may_use_host_memory(const Context& context) const {
  if (has_host_memory_ || (!has_unbounded_ && !has_bare_addresses_)) return has_host_memory_;
  return std::ranges::any_of(context.home().part<ExposedRanges>().on_host(), [&](const AddressRange& buffer) {
    return has_unbounded_ || std::ranges::any_of(pointers_, [&](const NotedPointer& pointer) {
             return pointer.owner == nullptr && buffer.begin <= pointer.address &&
                    pointer.address <= buffer.end;
           });
  });
}

bool Run::keeps_to_own_buffers() const {
  return !has_unbounded_ && !has_calls() && !has_host_memory_ && !has_bare_addresses_;
}

bool Run::has_private_buffers(const StreamState& stream) const {
  return (stream.activity().hidden_users(stream.bit()) & ~default_if_ordered_with(stream)) == 0 &&
         std::ranges::none_of(buffers_, &Allocation::may_be_known);
}

bool Run::may_read_early(const StreamState& stream) const {
  return !read_launch_.orders_host_memory() && stream.activity().noting.size() == 1 &&
         has_private_buffers(stream);
}

bool Run::is_hidden(const StreamState& stream) const {
  // A kernel on another stream could be waiting for its results.
  return takes_notes() && keeps_to_own_buffers() && has_private_buffers(stream) &&
         is_sole_user(stream, related_streams());
}

void Run::add_step(const Run& step) {
  const std::size_t first_note = notes_.size();
  notes_.insert(notes_.end(), step.notes_.begin(), step.notes_.end());
  for (Note& note : std::span(notes_).subspan(first_note)) {
    note.offset += used_words_ * sizeof words_[0];
    note.first_pointer += pointers_.size();
  }
  pointers_.insert(pointers_.end(), step.pointers_.begin(), step.pointers_.end());
  words_.resize(std::max(words_.size(), used_words_ + step.used_words_));
  std::ranges::copy(step.words(), words_.data() + std::exchange(used_words_, used_words_ + step.used_words_));
  buffers_.insert(buffers_.end(), step.buffers_.begin(), step.buffers_.end());
  mix_in_address(step.address_hash_);
  ++appended_;
}

void Run::keep_buffers_in_order(const StreamState& stream) {
  for (const NotedPointer& pointer : pointers_) {
    if (pointer.owner != nullptr && !pointer.owner->is_temporary()) pointer.owner->keep_in_order(stream);
  }
}

/// The program may wait for the device by other means than ours, and then take the step for done.
void Run::hold(const StreamState& stream) {
  keep_buffers_in_order(stream);
  end_with([](cuda::Stream /*stream*/) {}, {});
}

void Run::finish(const StreamState& stream) {
  if (read_place_ == ReadPlace::early_in_plan) keep_buffers_in_order(stream);
  const auto start = [&](const auto& read) {
    read_place_ == ReadPlace::after_plan ? read->start(stream.native()) : read->mark_started(stream.native());
  };
  std::ranges::for_each(reads_, start);
  std::ranges::for_each(unasked_reads_, start);
  if (ending_) ending_(stream.native());
}

bool Run::names_in_call(const Allocation& buffer) const {
  return has_calls() && std::ranges::any_of(notes_, [&](const Note& note) {
           const auto named = std::span(pointers_).subspan(note.first_pointer, note.pointer_count);
           return note.kernel == nullptr && std::ranges::count(named, &buffer, &NotedPointer::owner) != 0;
         });
}

void Run::move_pointers(const Allocation& buffer, std::uint64_t place) {
  for (const Note& note : notes_) {
    for (NotedPointer& pointer : std::span(pointers_).subspan(note.first_pointer, note.pointer_count)) {
      if (pointer.owner != &buffer || pointer.reach.begin == place) continue;
      const std::uint64_t distance = place - pointer.reach.begin;
      pointer.address += distance;
      pointer.reach = {place, pointer.reach.end + distance};
      address_hash_ += pointer.address;
      const std::size_t offset = note.offset + note.kernel->signature().offsets()[pointer.slot.parameter];
      std::memcpy(reinterpret_cast<std::byte*>(words_.data()) + offset, &pointer.address,
                  sizeof pointer.address);
    }
  }
}

void Run::set_other_place(const Allocation& buffer, std::uint64_t place) {
  for (NotedPointer& pointer : pointers_) {
    if (pointer.owner == &buffer) pointer.other_place = place;
  }
}

void Run::find_dead_pointers() {
  for (NotedPointer& pointer : pointers_)
    pointer.is_dead_after =
        pointer.owner != nullptr && pointer.owner->is_dropped() && !ends_with(pointer.owner);
}

void Run::end_with(Action action, Buffers buffers) {
  ending_ = std::move(action);
  ending_buffers_ += std::ssize(buffers) - std::ranges::count(buffers, nullptr);
  for (Allocation* buffer : buffers) {
    if (buffer != nullptr) has_host_memory_ |= buffers_.emplace_back(buffer)->kind() != MemoryKind::device;
  }
}

StreamSet Run::related_streams() const {
  StreamSet related = has_bare_addresses_ ? all_streams : 0;
  for (const Allocation* buffer : buffers_) related |= buffer->possible_users();
  return related;
}

void Run::clear() {
  clear_for_next_part();
  program_allocations_.clear();
}

void Run::clear_for_next_part() {
  program_allocations_.end_uses();
  notes_.clear();
  pointers_.clear();
  used_words_ = appended_ = 0;
  calls_.clear();
  states_.clear();
  if (!read_launch_.is_empty()) read_launch_ = {};
  reads_.clear();
  unasked_reads_.clear();
  read_place_ = ReadPlace::after_plan;
  address_hash_ = 0;
  has_host_memory_ = false;
  ending_ = nullptr;
  ending_buffers_ = 0;
  buffers_.clear();
  found_by_address_.clear();
  has_spans_ = false;
  has_bare_addresses_ = false;
  has_unbounded_ = false;
}

void Run::launch_plainly(const Note& note, const StreamState& stream) {
  if (note.kernel == nullptr) return call_of(note)(stream.native());
  point_at(reinterpret_cast<std::byte*>(words_.data()) + note.offset, note.kernel->signature().offsets(),
           argument_pointers_);
  launch_on(stream, *note.kernel, note.shape, argument_pointers_.data());
}

}  // namespace ptxbind::detail
