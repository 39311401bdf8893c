// A read that has its place in a stream or batch, and lands in pinned memory.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include <ptxbind/memory.hpp>

#include "dispatch/polled_reads.hpp"

namespace ptxbind::detail {

/// Pinned memory that a read lands in, and the event that says it has.
struct Staging {
  OwnedHostMemory memory;
  std::size_t capacity = 0;
  OwnedEvent arrived;
};

class ReadState {
 public:
  /// The stream's context must be current.
  ReadState(const QueueState& queue, const Reference& from, std::size_t bytes);
  ReadState(const ReadState&) = delete;
  ReadState& operator=(const ReadState&) = delete;
  ~ReadState();

  cuda::Address address() const { return from_.address; }

  /// Queues it by itself.
  void start(cuda::Stream stream);

  // A polled read can instead share a launch with others, and be told when that has been queued.
  bool is_polled() const { return slot_ != nullptr; }
  void add_to(ReadLaunch& launch) const { slot_->add_to(launch); }
  void mark_started(cuda::Stream stream);

  void collect(void* to, std::size_t offset, std::size_t bytes);

 private:
  const std::byte* wait();

  Context& context_;
  StreamSet stream_bit_;
  Awaited awaited_;
  Reference from_;
  std::size_t bytes_;
  Lull::Number lull_;  ///< in which the program asked for it
  std::atomic<bool> started_{false};
  std::mutex mutex_;  ///< guards the members below once it has started
  PolledReads::Lease slot_;
  Staging staging_;
  bool is_copy_ = false;
  std::vector<std::byte> polled_;  ///< taken out of the slot, so that the next read can have that
};

/// For a read that waits for the buffer's users. Null if it takes a copy.
PolledReads::Lease slot_for_read(const Reference& from, std::size_t bytes);

/// Throws while the stream is being captured: a graph would use the host's address long after it is gone.
void refuse_captured_transfer(cuda::Stream stream);

}  // namespace ptxbind::detail
