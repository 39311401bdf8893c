// Sets of a context's streams, as bits, so that a launch needs neither an event nor a lock.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <mutex>

#include "dispatch/lull.hpp"

namespace ptxbind::detail {

/// With many streams some share a bit, which only adds waiting.
using StreamSet = std::uint64_t;

/// Among a buffer's users, it says that a scope has noted work with the buffer. No stream has it.
inline constexpr StreamSet scope_bit = StreamSet{1} << 63;

inline constexpr StreamSet all_streams = ~scope_bit;

/// Adds to a set. Once the bits are there it only reads, so threads do not fight over the cache line.
inline void add_to(std::atomic<StreamSet>& set, StreamSet bits) {
  if ((set.load(std::memory_order_relaxed) & bits) != bits) set.fetch_or(bits);
}

/// A set that keeps a bit until all who added it have removed it.
class CountedSet {
 public:
  StreamSet get() const { return set_.load(std::memory_order_acquire); }
  int size() const { return size_.load(std::memory_order_acquire); }
  void add(StreamSet bit) { change(bit, 1); }
  void remove(StreamSet bit) { change(bit, -1); }

 private:
  void change(StreamSet bit, int by) {
    const std::lock_guard lock(mutex_);
    const bool stays = (counts_[std::countr_zero(bit)] += by) > 0;
    set_.store(stays ? get() | bit : get() & ~bit, std::memory_order_release);
    size_.store(size() + by, std::memory_order_release);
  }

  std::atomic<StreamSet> set_{0};
  std::atomic<int> size_{0};
  std::mutex mutex_;
  std::array<int, 64> counts_{};
};

/// What the streams of a context are doing.
struct StreamActivity {
  /// Their kernels may reach any buffer, through pointers that they load from memory.
  std::atomic<StreamSet> unbounded{0};

  /// Their kernels may have stored the address of a buffer that they were given, or followed one.
  std::atomic<StreamSet> storing_addresses{0};

  std::atomic<StreamSet> with_calls{0};  ///< their batches have had some

  /// The default streams that have had a launch. Every wait covers them, so none of them is `unbounded`.
  std::atomic<StreamSet> default_in_use{0};

  Lull lull;

  // While these two are empty, work goes straight to the driver.
  CountedSet always_heeded;  ///< they have a batch that other work must heed even between submits
  CountedSet noting;

  CountedSet noting_for_default;  ///< some of their notes come from a scope
  CountedSet detached;            ///< they have a batch, and CUDA does not order them with the default stream

  // These count work that reached the default stream. A stream remembers how far it has followed each.
  std::atomic<std::uint64_t> default_work{1};
  std::atomic<std::uint64_t> scope_submits{0};

  std::atomic<std::uint64_t> host_waits{0};

  /// Those that are unbounded by more than their modules' variables.
  StreamSet following_addresses() const { return unbounded & (storing_addresses | with_calls); }

  /// The other streams whose work may reach a buffer that only the stream `user` has been given.
  StreamSet hidden_users(StreamSet user) const {
    const bool may_be_stored = ((with_calls | storing_addresses) & user) != 0;
    return (may_be_stored ? following_addresses() | default_in_use : following_addresses() & noting.get()) &
           ~user;
  }
};

}  // namespace ptxbind::detail
