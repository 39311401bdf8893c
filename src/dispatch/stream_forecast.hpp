// A buffer is made without naming a stream, but only the memory that its own stream has dropped serves it
// without a wait. Programs repeat themselves, so its stream is taken to be that of the last buffer which was
// made at the same place among the thread's steps. A wrong guess costs time, and nothing else.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "base/hash.hpp"
#include "dispatch/failures.hpp"
#include "dispatch/stream_set.hpp"

namespace ptxbind::detail {

class StreamForecast {
 public:
  struct Place {
    ThreadNumber thread;
    std::uint32_t
        hash;  ///< of that, the streams of its last four steps, and the buffers that it has made since
  };

  /// Call it where the program ends a step of the stream with this bit. The submits that waits cause do not
  /// count, since a wrong guess causes some.
  static void end_step(StreamSet bit) {
    history_.steps = history_.steps << code_bits | code_of(bit);
    history_.buffers = 0;
  }

  /// For the buffer that this thread is making.
  static Place next_place() {
    const ThreadNumber thread = this_thread_number();
    const std::uint64_t steps = (thread << 32 | history_.steps) * golden_ratio;
    return {thread,
            static_cast<std::uint32_t>(((steps ^ steps >> 32) + history_.buffers++) * golden_ratio >> 32)};
  }

  /// The bit of the buffer's stream, or 0 if it will have several. At a new place it is that of the buffer
  /// which the thread dropped last.
  StreamSet user_at(Place place) const {
    const Entry entry = entries_[index_of(place)].load(std::memory_order_relaxed);
    const Code code = entry >> code_bits == tag_of(place) ? static_cast<Code>(entry) : history_.last_user;
    return code == several ? 0 : StreamSet{1} << (code - 1);
  }

  /// `users` are the streams that a dropped buffer has had.
  void learn(Place place, StreamSet users) {
    if (users == 0) return;
    history_.last_user = std::has_single_bit(users) ? code_of(users) : several;
    // A thread that only makes buffers for another should not wait for that one's submits.
    if (place.thread != this_thread_number()) return;
    entries_[index_of(place)].store(tag_of(place) << code_bits | history_.last_user,
                                    std::memory_order_relaxed);
  }

 private:
  using Code = std::uint8_t;    ///< of a stream
  using Entry = std::uint32_t;  ///< a place's tag, and then a Code

  static constexpr Code several = 0;
  static constexpr int code_bits = 8;
  static constexpr int tag_bits = 20;

  static Code code_of(StreamSet bit) { return std::countr_zero(bit) + 1; }
  static std::size_t index_of(Place place) { return place.hash >> tag_bits; }
  static Entry tag_of(Place place) { return place.hash % (1U << tag_bits) + 1; }  ///< never an empty entry's

  struct History {
    std::uint32_t steps;  ///< a Code for each
    std::uint32_t buffers;
    Code last_user;
  };

  [[gnu::tls_model("initial-exec")]] static inline thread_local constinit History history_{};

  std::array<std::atomic<Entry>, 1 << (32 - tag_bits)> entries_{};
};

}  // namespace ptxbind::detail
