// Buffers that are made and dropped within a step. The memory of one that only a batch's stream has used goes
// to that stream's next buffer of its size, in the stream's order, so neither waits nor submits.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "dispatch/stream_pool.hpp"

namespace ptxbind::detail {

/// The dropped memory of one stream, for as long as that has a batch. The stream's PendingWork guards it.
class Temporaries {
 public:
  using Block = std::unique_ptr<Allocation>;

  explicit Temporaries(std::shared_ptr<StreamState> stream);

  const StreamState& stream() const { return *stream_; }

  /// Takes the block over, unless it must be freed as any other.
  void keep(Block& block);

  /// Null if nothing suits.
  Block take(std::size_t bytes);

  /// Call it, under the lock, once the stream has no notes. It frees what is too much or too old.
  void end_submit() {
    ++submits_;
    if (!kept_.empty() || pool_.holds_memory()) trim();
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
  Block remove(std::vector<Kept>::iterator kept);
  void prefer_pool(std::size_t bytes);
  bool give_to_pool(std::vector<Kept>::iterator kept);
  void trim();

  std::shared_ptr<StreamState> stream_;
  std::size_t most_bytes_;
  StreamPool pool_;
  std::uint64_t pool_used_in_ = 0;
  std::vector<Kept> kept_;  ///< the oldest first
  std::size_t kept_bytes_ = 0;
  std::uint64_t submits_ = 0;
  std::array<std::uint64_t, 66> pooled_until_{};  ///< by the number of bits in a size, as a count of submits
};

}  // namespace ptxbind::detail
