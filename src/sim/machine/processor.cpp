#include "sim/machine/processor.hpp"

#include <atomic>
#include <cfenv>
#include <limits>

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
  Grid(const Launch& launch, const Memory& memory, std::uint64_t first_block)
      : launch_(launch), memory_(memory), next_(first_block) {}

  /// Runs blocks until none is left or the grid has run `limit` instructions.
  void work(Core& core, std::uint64_t limit = std::numeric_limits<std::uint64_t>::max()) {
    try {
      while (!has_faulted_ && instructions_ < limit) {
        admit_block(core);
        if (core.resident.empty()) return;
        take_turns(core);
      }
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
  // A block that polls may be waiting for one that has not started. It stays resident and takes turns with
  // further blocks, as many as the device would hold.
  void admit_block(Core& core) {
    if (core.resident.size() >= launch_.resident_blocks || blocks_left() == 0) return;
    const std::uint64_t number = next_++;
    if (number >= volume(launch_.grid)) return;
    if (core.spare.empty()) core.spare.emplace_back();
    core.resident.splice(core.resident.end(), core.spare, core.spare.begin());
    core.resident.back().start(launch_, memory_, number);
  }

  void take_turns(Core& core) {
    for (auto next = core.resident.begin(); next != core.resident.end();) {
      const auto block = next++;
      if (block->run(core.warps)) core.spare.splice(core.spare.begin(), core.resident, block);
      instructions_ += block->take_instruction_count();
    }
    if (!core.resident.empty()) std::this_thread::yield();
  }

  const Launch& launch_;
  const Memory& memory_;
  std::atomic<std::uint64_t> next_;
  std::atomic<std::uint64_t> instructions_{0};
  std::atomic<bool> has_faulted_{false};
};

}  // namespace

std::unique_ptr<EarlyStart> Processor::start_early(const Launch& launch, const Memory& memory) {
  const DefaultArithmetic arithmetic;
  auto early_start = std::make_unique<EarlyStart>(launch, memory, cores_.front().warps);
  thread_instructions_ += early_start->instructions();
  return early_start;
}

void Processor::run(const Launch& launch, const Memory& memory, EarlyStart* early_start) {
  const DefaultArithmetic arithmetic;               // New threads inherit it.
  for (Core& core : cores_) core.resident.clear();  // left by a fault
  Grid grid(launch, memory, early_start != nullptr ? early_start->started_blocks() : 0);
  if (early_start != nullptr) {
    cores_.front().spare.clear();  // The released blocks end up here, and would otherwise pile up.
    cores_.front().resident = early_start->release();
  }
  grid.work(cores_.front(), instructions_before_spreading);
  const std::size_t threads =
      std::min<std::uint64_t>(cores_.size(), grid.blocks_left() + cores_.front().resident.size());
  parallel_for(
      threads, [&](std::size_t thread) { grid.work(cores_[thread]); }, threads);
  thread_instructions_ += grid.instructions();
}

}  // namespace ptxbind::sim
