// Buffers that are made and dropped within a step. The memory of one that only a batch's stream has used goes
// to the thread's next buffer of its size, in that stream's order, so neither waits nor submits.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "dispatch/allocation.hpp"

namespace ptxbind::detail {

/// New memory from the driver. If there is none left, that of temporaries and shadows is given back first.
std::shared_ptr<Allocation> allocate(Context& home, std::size_t bytes, MemoryKind kind);

/// The same, unless this thread has lately dropped device memory that suits.
std::shared_ptr<Allocation> reuse_or_allocate(Context& home, std::size_t bytes);

/// The dropped memory of one stream, for as long as that has a batch. The stream's PendingWork guards it.
class Temporaries {
 public:
  using Block = std::unique_ptr<Allocation>;

  static std::shared_ptr<Temporaries> of(const StreamState& stream);
  explicit Temporaries(std::shared_ptr<StreamState> stream);
  Temporaries(const Temporaries&) = delete;
  Temporaries& operator=(const Temporaries&) = delete;
  ~Temporaries();

  const StreamState& stream() const { return *stream_; }
  bool serves_this_thread() const { return dropper_.load(std::memory_order_relaxed) == this_thread_number(); }

  /// Takes the block over, unless it must be freed as any other.
  void keep(Block& block);

  /// Null if nothing suits.
  Block take(std::size_t bytes);

  /// Call it, under the lock, once the stream has no notes. It frees what is too much or too old.
  void end_submit() {
    ++submits_;
    if (!kept_.empty() || pool_bytes_ > 0) trim();
  }

  /// Gives all back to the driver.
  void release();

 private:
  struct Kept {
    Block block;
    std::uint64_t dropped_in;  ///< as a count of submits
    bool may_be_noted;
  };

  bool may_keep(const Allocation& block) const;
  bool use_pool(const std::function<void()>& call);
  Block take_from_pool(std::size_t bytes);
  Block remove(std::vector<Kept>::iterator kept);
  void prefer_pool(std::size_t bytes);
  bool give_to_pool(std::vector<Kept>::iterator kept);
  void empty_pool(cuda::Pool pool) const;
  void trim();

  std::shared_ptr<StreamState> stream_;
  std::size_t most_bytes_ = 0;
  bool has_pools_ = false;
  cuda::Pool pool_ = nullptr;
  std::size_t pool_bytes_ = 0;  ///< that it has been given back
  std::uint64_t pool_used_in_ = 0;
  std::vector<Kept> kept_;  ///< the oldest first
  std::size_t kept_bytes_ = 0;
  std::uint64_t submits_ = 0;
  std::array<std::uint64_t, 66> pooled_until_{};  ///< by the number of bits in a size, as a count of submits
  std::atomic<ThreadNumber> dropper_{0};
};

}  // namespace ptxbind::detail
