#include "sim/machine/processor.hpp"

#include <atomic>
#include <cfenv>
#include <limits>
#include <list>

#include "base/parallel.hpp"

namespace ptxbind::sim {
namespace {

// About a millisecond of work. A smaller launch is over before more threads would have started.
constexpr std::uint64_t instructions_before_spreading = 1'000'000;

/// The host program may have changed the rounding mode, or flush subnormals (`-ffast-math`).
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

/// The blocks of one launch, for host threads to draw from.
class Grid {
 public:
  Grid(const Launch& launch, const Memory& memory) : launch_(launch), memory_(memory) {}

  /// Runs blocks until none is left or the grid has run `limit` instructions.
  void work(WarpPool& pool, std::uint64_t limit = std::numeric_limits<std::uint64_t>::max()) {
    try {
      run_blocks(pool, limit);
    } catch (...) {
      has_faulted_ = true;
      throw;
    }
  }

  std::uint64_t blocks_left() const {
    return volume(launch_.grid) - std::min(volume(launch_.grid), next_.load());
  }
  std::uint64_t instructions() const { return instructions_; }

 private:
  // A block that polls may be waiting for one that has not started. It then stays resident and takes turns
  // with further blocks, as many as the device would hold.
  void run_blocks(WarpPool& pool, std::uint64_t limit) {
    std::list<Block> resident;
    std::list<Block> spare;
    while (!has_faulted_ && (!resident.empty() || instructions_ < limit)) {
      if (resident.size() < launch_.resident_blocks && blocks_left() != 0) {
        if (const std::uint64_t number = next_++; number < volume(launch_.grid)) {
          if (spare.empty()) spare.emplace_back();
          resident.splice(resident.end(), spare, spare.begin());
          resident.back().start(launch_, memory_, number);
        }
      }
      if (resident.empty()) return;
      for (auto next = resident.begin(); next != resident.end();) {
        const auto block = next++;
        if (!block->run(pool)) continue;
        instructions_ += block->instructions();
        spare.splice(spare.end(), resident, block);
      }
      if (!resident.empty()) std::this_thread::yield();
    }
  }

  const Launch& launch_;
  const Memory& memory_;
  std::atomic<std::uint64_t> next_{0};
  std::atomic<std::uint64_t> instructions_{0};
  std::atomic<bool> has_faulted_{false};
};

}  // namespace

void Processor::run(const Launch& launch, const Memory& memory) {
  const DefaultArithmetic arithmetic;  // New threads inherit it.
  Grid grid(launch, memory);
  grid.work(pools_.front(), instructions_before_spreading);
  const std::size_t threads = std::min<std::uint64_t>(pools_.size(), grid.blocks_left());
  parallel_for(
      threads, [&](std::size_t thread) { grid.work(pools_[thread]); }, threads);
  thread_instructions_ += grid.instructions();
}

}  // namespace ptxbind::sim
