// A read that has its place in a stream or batch, and lands in pinned memory.
#pragma once

#include <atomic>

#include <ptxbind/memory.hpp>

#include "dispatch/stream_state.hpp"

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
  ReadState(const StreamState& stream, const Allocation& buffer, std::size_t bytes);
  ReadState(const ReadState&) = delete;
  ReadState& operator=(const ReadState&) = delete;
  ~ReadState();

  void start(cuda::Address from, cuda::Stream stream);
  void collect(void* to);

 private:
  Context& context_;
  StreamSet stream_bit_;
  Awaited awaited_;
  std::size_t bytes_;
  Staging staging_;
  std::atomic<bool> started_{false};
};

}  // namespace ptxbind::detail
