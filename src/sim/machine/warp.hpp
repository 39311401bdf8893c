// 32 threads that run together. Where they diverge the warp keeps several paths and runs the one that is
// furthest behind, so they meet again at the first instruction that they share.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sim/machine/program.hpp"
#include "sim/machine/refuse.hpp"

namespace ptxbind::sim {

class Block;

/// A thread's local memory and the calls that it is in.
struct Stack {
  struct Frame {
    const Routine* routine;
    const Signature* site;
    std::uint32_t return_to;
    std::size_t caller_bytes;
    bool is_recursive;
  };

  std::vector<std::byte> bytes;
  std::vector<Frame> frames;
  std::vector<Bits> saved_registers;
};

/// The operands of every op that makes lanes wait for each other.
namespace slot {
inline constexpr int result = 0;
inline constexpr int value = 1;    ///< what a lane shows to the others
inline constexpr int members = 2;  ///< a mask of lanes, or a barrier's count of threads
inline constexpr int barrier = 3;
}  // namespace slot

/// A whole warp's arrival at a barrier of its block.
struct Arrival {
  std::uint32_t barrier = 0;
  std::uint32_t expected_threads = 0;  ///< 0 for all that have not exited
  bool waits = true;
  int threads = 0;
  int true_votes = 0;
};

class Warp {
 public:
  enum class Outcome : std::uint8_t { finished, polling, blocked };

  void start(Block& block, int index);

  /// Runs until no lane can go on, or those that can are polling memory or await the previous kernel.
  Outcome run();

  /// For a blocked warp: none unless all its threads are at one barrier.
  std::optional<Arrival> arrival() const;
  void leave_barrier();
  [[noreturn]] void report_deadlock() const;

  // What instructions see.
  const Lanes& read(Slot slot) const {
    return (slot.is_constant ? constants_ : registers_.data())[slot.index];
  }
  Lanes& write(Slot slot) { return registers_[slot.index]; }
  Block& block() const { return *block_; }
  const Program& program() const { return *program_; }
  int index() const { return index_; }
  Stack& stack(int lane) { return stacks_[lane]; }
  std::uint32_t next_position() const { return current_.position; }
  const Lanes& shown_values() const { return shown_; }
  Mask members_of(int lane) const { return members_[lane] & live_; }

  // How instructions steer it.
  void jump(Mask lanes, std::uint32_t target, int depth_change = 0);
  void exit(Mask lanes);
  void wait_at_barrier(Mask lanes) { park(lanes, State::at_barrier); }
  void wait_for_previous_kernel(Mask lanes) { park(lanes, State::awaiting_kernel); }
  /// Runs `op.inner` once all the lanes that `op` names have come to such an op.
  void meet_members(const Op& op, Mask lanes);
  /// Runs `op.inner` on as many lanes as can be brought to `op`.
  void converge(Mask lanes) { park(lanes, State::converging); }
  /// Notes a read that may be waiting for another thread. A loop of them lets others run.
  void poll() { --polls_left_; }

  [[noreturn]] void fault(const Op& op, int lane, Status status, const std::string& what) const;

 private:
  enum class State : std::uint8_t { ready, polling, converging, meeting, at_barrier, awaiting_kernel };

  struct Path {
    std::uint32_t position = 0;
    int depth = 0;  ///< of calls
    Mask lanes = 0;
    State state = State::ready;
  };

  bool choose_path();
  void run_path();
  void add(const Path& path);
  void split_off(const Path& path);
  void park(Mask lanes, State state);
  void resume(State state, Mask lanes);
  void show_values(const Op& op, Mask lanes);
  Mask complete_meetings(Mask waiting) const;
  Mask lanes_in(State state) const;
  std::vector<Path>::iterator furthest_behind(State state);
  const Op& op_before(const Path& path) const { return program_->code[path.position - 1]; }

  Block* block_ = nullptr;
  const Program* program_ = nullptr;
  const Lanes* constants_ = nullptr;
  int index_ = 0;
  std::vector<Lanes> registers_;
  std::array<Stack, warp_size> stacks_;

  Path current_;
  std::uint32_t stop_at_ = 0;  ///< where another path waits to be joined; 0 to choose again
  std::vector<Path> paths_;
  Mask live_ = 0;
  std::int64_t polls_left_ = 0;
  Lanes shown_{};
  std::array<Mask, warp_size> members_{};
};

}  // namespace ptxbind::sim
