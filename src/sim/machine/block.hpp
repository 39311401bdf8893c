#pragma once

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "sim/machine/launch.hpp"
#include "sim/machine/warp.hpp"

namespace ptxbind::sim {

class EarlyStart;

inline constexpr std::uint32_t barrier_count = 16;

/// Finished warps, whose registers the next one reuses while they are still in the cache.
using WarpPool = std::vector<std::unique_ptr<Warp>>;

/// A thread block: its shared memory, its barriers and its warps, which take turns.
class Block {
 public:
  struct Votes {
    int threads = 0;
    int in_favour = 0;
  };

  /// `early_start` is null unless the block starts before the previous kernel has ended.
  void start(const Launch& launch, const Memory& memory, std::uint64_t number,
             EarlyStart* early_start = nullptr);

  /// True once every thread has exited; false if it keeps waiting, for another block or the previous kernel.
  bool run(WarpPool& pool);

  const Launch& launch() const { return *launch_; }
  const Memory& memory() const { return *memory_; }
  const Extent& index() const { return index_; }
  std::uint64_t number() const { return number_; }
  Region shared() {
    return {shared_window + launch_->program->lowest_shared_address, shared_.size(), shared_.data()};
  }

  EarlyStart* early_start() const { return early_start_; }
  bool previous_kernel_is_running() const;

  /// `griddepcontrol.launch_dependents`, which one thread may run for its whole block.
  void signal() { has_signalled_ = true; }
  bool has_signalled() const { return has_signalled_; }

  /// Of the barrier that is being released.
  const Votes& votes() const { return votes_; }

  void count(std::uint64_t instructions) { instructions_ += instructions; }
  std::uint64_t take_instruction_count() { return std::exchange(instructions_, 0); }

 private:
  struct Barrier {
    std::uint32_t expected_threads = 0;
    int arrived_warps = 0;
    Mask waiting_warps = 0;
    Votes votes{};
  };

  Warp::Outcome run_warp(int index, WarpPool& pool);
  void arrive(int warp, const Arrival& arrival);
  void release_if_complete(Barrier& barrier);

  const Launch* launch_ = nullptr;
  const Memory* memory_ = nullptr;
  EarlyStart* early_start_ = nullptr;
  bool has_signalled_ = false;
  std::uint64_t number_ = 0;
  Extent index_{};
  std::vector<std::byte> shared_;
  std::array<std::unique_ptr<Warp>, 32> warps_;
  std::array<Barrier, barrier_count> barriers_;
  Votes votes_;
  Mask live_warps_ = 0;
  Mask blocked_warps_ = 0;
  std::uint64_t instructions_ = 0;
};

}  // namespace ptxbind::sim
