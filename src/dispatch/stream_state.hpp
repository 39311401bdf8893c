#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "dispatch/context.hpp"
#include "dispatch/queue_state.hpp"
#include "dispatch/recorder.hpp"

namespace ptxbind::detail {

/// A set of a context's streams, a bit for each. Past 64 streams some share a bit, which only adds waiting.
using StreamSet = std::uint64_t;
inline constexpr StreamSet all_streams = ~StreamSet{0};
inline constexpr StreamSet legacy_bit = 1;

/// Adds to a set. Once the bits are there it only reads, so threads do not fight over the cache line.
inline void add_to(std::atomic<StreamSet>& set, StreamSet bits) {
  if ((set.load(std::memory_order_relaxed) & bits) != bits) set.fetch_or(bits);
}

class StreamState {
 public:
  enum class Origin : std::uint8_t { legacy, blocking, non_blocking, borrowed };

  StreamState(Context& context, cuda::Stream native, Origin origin, StreamSet bit);
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;
  ~StreamState();

  Context& context() const { return context_; }
  cuda::Stream native() const { return native_; }
  StreamSet bit() const { return bit_; }
  QueueState& queue_state() const { return *queue_; }

  bool is_borrowed() const { return origin_ == Origin::borrowed; }
  bool is_ordered_with_legacy() const { return origin_ == Origin::legacy || origin_ == Origin::blocking; }

  /// `cudaStreamPerThread` names another stream on each thread.
  bool is_per_thread() const { return native_ == reinterpret_cast<cuda::Stream>(2); }

  /// Guards the notes of this stream's batches. Recursive, as a submit runs the user's functions.
  std::recursive_mutex& notes_mutex() { return notes_mutex_; }

  /// The one batch with notes. It is flushed before another begins, so work keeps the program's order.
  /// Needs notes_mutex().
  void begin_notes(Recorder& recorder) {
    if (noting_ != &recorder) [[unlikely]]
      switch_notes(recorder);
  }

  /// Runs `submit`, after which no batch has notes here, whatever it throws. Needs notes_mutex().
  void submit_notes(const std::function<void()>& submit);

  /// Whether a call() is running, so that what it notes here must run at once. Needs notes_mutex().
  bool is_submitting() const { return is_submitting_; }

  /// Submits what is noted.
  void flush();

  /// Makes later work here wait for the work now on `earlier`. The context must be current.
  void follow(StreamState& earlier);

 private:
  void switch_notes(Recorder& recorder);
  bool lock_notes();

  Context& context_;
  cuda::Stream native_;
  Origin origin_;
  StreamSet bit_;
  OwnedStream owned_;
  QueueSlot queue_{*this, nullptr};
  std::recursive_mutex notes_mutex_;
  Recorder* noting_ = nullptr;
  bool is_submitting_ = false;
  StreamState* outer_submit_ = nullptr;
  std::atomic<bool> is_stalled_{false};  ///< a call() of its submit waits for another stream's notes
  std::mutex marker_mutex_;
  OwnedEvent marker_;
};

}  // namespace ptxbind::detail
