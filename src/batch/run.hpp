// Noted work, as flat arrays that keep their capacity from one submit to the next.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <ptxbind/batch.hpp>

#include "dispatch/allocation.hpp"
#include "dispatch/loaded_kernel.hpp"
#include "dispatch/program_memory.hpp"
#include "dispatch/read_ahead.hpp"

namespace ptxbind::detail {

struct NotedPointer {
  enum class Kind : std::uint8_t { null, known, foreign };

  ir::Slot slot{};
  Kind kind = Kind::null;
  bool is_written = false;             ///< by a call; a kernel's PTX says so itself
  bool is_dead_after = false;          ///< its buffer has been dropped, and no later work uses it
  bool starts_allocation = false;      ///< of the program's own, which is all that we know of it
  bool is_span = false;                ///< so that its allocation may go on past its reach
  std::array<std::byte, 3> padding{};  ///< so that equal pointers have equal bytes
  Allocation* owner = nullptr;
  std::uint64_t address = 0;
  AddressRange reach{};           ///< of a known pointer
  std::uint64_t other_place = 0;  ///< see Shadow

  bool is_end() const { return kind == Kind::known && address == reach.end; }
};

/// A launch, or a call with a key.
struct Note {
  LoadedKernel* kernel = nullptr;  ///< null for a call
  std::uint64_t work = 0;          ///< the kernel's serial, or a hash of the key
  Shape shape{};
  std::uint32_t offset = 0;  ///< of its bytes: a launch's arguments, or a call's key, values and buffers
  std::uint32_t size = 0;
  std::uint32_t first_pointer = 0;
  std::uint32_t pointer_count = 0;
  std::uint32_t call = 0;
  std::uint32_t key_size = 0;
  std::uint64_t state = 0;  ///< a hash of a call's names for shared state; 0 if it gave no list
};

/// All that tells one call with a key from another.
struct CallDescription {
  std::string_view key;
  std::string_view values;  ///< that its function holds
  std::span<const BufferUse> reads;
  std::span<const BufferUse> writes;
  std::optional<std::span<const std::string_view>> state{};
};

enum class ReadPlace : std::uint8_t { after_plan, last_in_plan, early_in_plan };

/// Notes that can go into one graph, then any polled reads, and then the action that ends them.
class Run {
 public:
  void add_launch(LoadedKernel& kernel, const Shape& shape, std::span<const std::byte> bytes,
                  std::span<const Argument> arguments);
  void add_call(const CallDescription& description, Action call);
  void add_read(std::shared_ptr<ReadState> read, Allocation& buffer);
  void add_read(std::shared_ptr<UnaskedRead> read);
  void end_with(Action action, Buffers buffers);

  /// For an ending that may reach memory besides its buffers.
  void mark_unbounded() { has_unbounded_ = has_bare_addresses_ = true; }

  void clear();

  /// The same within a step, in which the program frees nothing that the step uses.
  void clear_for_next_part();

  /// For a step that has been submitted, but is held back. The next note begins another run.
  void hold(const StreamState& stream);

  /// Adds the launches of a step that `is_hidden`.
  void add_step(const Run& step);

  /// How many of the program's submits it stands for.
  std::size_t steps() const { return std::max<std::size_t>(appended_, 1); }

  const std::vector<Note>& notes() const { return notes_; }
  const std::vector<NotedPointer>& pointers() const { return pointers_; }

  const FoundAllocations& program_allocations() const { return program_allocations_; }

  bool has_spans() const { return has_spans_; }
  bool has_calls() const { return !calls_.empty(); }

  /// Whether it may reach a pinned or managed buffer, by whatever way.
  bool may_use_host_memory(const Context& context) const;

  bool takes_notes() const { return !ending_ && read_launch_.is_empty(); }
  std::size_t room_for_reads() const { return ending_ ? 0 : read_launch_.room(); }
  bool takes_read() const { return room_for_reads() > 0; }
  bool takes_ending() const { return !ending_; }

  /// Equal for runs that have the same addresses.
  std::uint64_t address_hash() const { return address_hash_; }

  /// A plan may make this one of its nodes, and then says so.
  const ReadLaunch& read_launch() const { return read_launch_; }
  void mark_reads_queued(ReadPlace place) { read_place_ = place; }

  /// Whether a read or the ending uses it.
  bool ends_with(const Allocation* buffer) const;

  /// Programs take a read's arrival for the end of the work before it. The reads may pass some of that work
  /// only if every later use of its memory comes through us.
  bool may_read_early(const StreamState& stream) const;

  /// Whether it is only launches, whose memory nothing can reach but through us.
  bool is_hidden(const StreamState& stream) const;

  /// Queues what follows the notes.
  void finish(const StreamState& stream);

  /// The hashes of a call's names for shared state.
  std::span<const std::uint64_t> state_of(const Note& note) const {
    return std::span(states_).subspan(calls_[note.call].first_state, calls_[note.call].state_count);
  }

  bool names_in_call(const Allocation& buffer) const;

  /// Has its launches find the buffer's contents at `place`.
  void move_pointers(const Allocation& buffer, std::uint64_t place);
  void set_other_place(const Allocation& buffer, std::uint64_t place);

  /// For a submit's last run.
  void find_dead_pointers();

  /// Those that its work names. They are alive, since one that is dropped is either kept or submits the run.
  Buffers buffers() const { return buffers_; }

  /// Once the notes have been queued, only the ending can still be lost.
  void forget_launch_buffers() { buffers_.erase(buffers_.begin(), buffers_.end() - ending_buffers_); }

  /// The streams that have used any of its memory.
  StreamSet related_streams() const;

  /// Every note's bytes. Each starts a new word and is padded with zeros.
  std::span<const std::uint64_t> words() const { return {words_.data(), used_words_}; }
  const std::byte* bytes() const { return reinterpret_cast<const std::byte*>(words_.data()); }

  std::string_view bytes_of(const Note& note) const {
    return {reinterpret_cast<const char*>(bytes()) + note.offset, note.size};
  }
  std::string_view key_of(const Note& note) const { return bytes_of(note).substr(0, note.key_size); }
  std::string name_of(const Note& note) const {
    return note.kernel != nullptr ? note.kernel->name() : "call " + std::string(key_of(note));
  }
  const Action& call_of(const Note& note) const { return calls_[note.call].function; }

  /// One of its notes, without a plan.
  void launch_plainly(const Note& note, const StreamState& stream);

 private:
  struct Call {
    Action function;
    std::size_t first_state;
    std::size_t state_count;
  };

  void add_read_buffer(Allocation& buffer);
  bool keeps_to_own_buffers() const;
  void keep_buffers_in_order(const StreamState& stream);
  bool has_private_buffers(const StreamState& stream) const;
  std::byte* append(Note& note, std::size_t size);
  void mix_in_address(std::uint64_t address);
  void locate(NotedPointer& pointer, const Reference& reference);
  void locate_member(NotedPointer& pointer, std::uint64_t address, Context& context);

  std::vector<Note> notes_;
  std::vector<NotedPointer> pointers_;
  std::vector<std::uint64_t> words_;
  std::size_t used_words_ = 0;
  std::size_t appended_ = 0;
  std::vector<Call> calls_;
  std::vector<std::uint64_t> states_;
  std::vector<std::shared_ptr<ReadState>> reads_;
  UnaskedReads unasked_reads_;
  ReadLaunch read_launch_;
  ReadPlace read_place_ = ReadPlace::after_plan;
  std::uint64_t address_hash_ = 0;
  Action ending_;
  std::vector<Allocation*> buffers_;
  std::ptrdiff_t ending_buffers_ = 0;
  std::vector<std::uint32_t> found_by_address_;  ///< the pointers in structs that were taken for our buffers
  FoundAllocations program_allocations_;
  bool has_spans_ = false;
  bool has_bare_addresses_ = false;
  bool has_unbounded_ = false;  ///< kernels
  bool has_host_memory_ = false;
  std::vector<void*> argument_pointers_;
};

}  // namespace ptxbind::detail
