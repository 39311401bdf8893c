// Device memory without its element type: what Buffer, Slice and the argument types are built on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <ptxbind/export.hpp>
#include <ptxbind/queue.hpp>

namespace ptxbind::detail {

class Allocation;
class ReadState;

enum class MemoryKind : std::uint8_t { device, pinned, managed };

/// What new memory holds. Memory::initialize() does the upload.
enum class Contents : std::uint8_t { anything, zeros, uploaded };

/// A pointer for a kernel, and what we know of how far it reaches.
struct Reference {
  std::uint64_t address = 0;
  Allocation* owner = nullptr;     ///< null for memory that another library owns
  std::size_t promised_bytes = 0;  ///< from device_span; 0 without a promise
};

/// Notes that an address in a buffer has left our sight, so that any stream may use the buffer from now on.
/// `may_move` says that the program can compute other addresses from it.
PTXBIND_API void expose(const Reference& reference, bool may_move);

/// A range of bytes that keeps its allocation alive.
class PTXBIND_API Memory {
 public:
  Memory() = default;
  Memory(std::size_t count, std::size_t element_size, MemoryKind kind, Contents contents);
  Memory(const Memory&) = default;
  Memory& operator=(const Memory&) = default;
  Memory(Memory&& other) noexcept { swap(other); }
  Memory& operator=(Memory&& other) noexcept {
    Memory(static_cast<Memory&&>(other)).swap(*this);
    return *this;
  }

  ~Memory() {
    if (holders() == 1) run_waiting_calls();
  }

  std::size_t bytes() const { return bytes_; }
  const Reference& reference() const { return reference_; }
  long holders() const { return owner_.use_count(); }  ///< of its allocation

  Memory part(std::size_t offset, std::size_t count, std::size_t element_size) const;
  void check_elements(std::size_t size, std::size_t alignment) const;

  /// Gives memory that was made as Contents::uploaded its first contents.
  void initialize(const void* from) const;

  // These wait for the work that uses the allocation, and are complete on return.
  void write(const void* from, std::size_t count, std::size_t element_size) const;
  void read(void* to, std::size_t count, std::size_t element_size) const;
  void* host_address() const;

  // These take their place in the queue.
  void write(const void* from, std::size_t count, std::size_t element_size, Queue queue) const;
  std::shared_ptr<ReadState> read(Queue queue) const;
  void copy_from(const Memory& from, std::size_t element_size, Queue queue) const;
  void fill(const void* element, std::size_t element_size, Queue queue) const;

 private:
  friend struct Internals;

  Memory(std::shared_ptr<Allocation> owner, const Reference& reference, std::size_t bytes)
      : owner_(std::move(owner)), reference_(reference), bytes_(bytes) {}

  /// A call that a batch has not run yet may refer to the Buffer, which must then still be whole.
  void run_waiting_calls() const noexcept;

  void check_count(std::size_t count, std::size_t element_size) const;

  void swap(Memory& other) noexcept {
    owner_.swap(other.owner_);
    std::swap(reference_, other.reference_);
    std::swap(bytes_, other.bytes_);
  }

  std::shared_ptr<Allocation> owner_;
  /// Kept whole: built field by field at each launch, it would stall the copies that follow.
  Reference reference_;
  std::size_t bytes_ = 0;
};

/// Waits for a queued read and copies some of its bytes out.
PTXBIND_API void collect(ReadState* read, void* to, std::size_t offset, std::size_t bytes);

[[noreturn]] PTXBIND_API void fail_index(std::size_t index, std::size_t size);
[[noreturn]] PTXBIND_API void fail_expiring_member();

/// Working memory that belongs to the queue's stream. It starts as zeros, and is the same block on every call
/// while that is large enough.
PTXBIND_API Memory scratch(Queue queue, std::size_t bytes);

}  // namespace ptxbind::detail
