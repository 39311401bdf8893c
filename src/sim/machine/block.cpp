#include "sim/machine/block.hpp"

#include "sim/machine/early_start.hpp"

namespace ptxbind::sim {
namespace {

constexpr int polling_rounds_per_turn = 8;

// Shared memory starts as junk, so that a kernel that relies on zeros fails here as it would on a GPU.
constexpr std::byte shared_junk{0xcd};

}  // namespace

void Block::start(const Launch& launch, const Memory& memory, std::uint64_t number, EarlyStart* early_start) {
  launch_ = &launch;
  memory_ = &memory;
  early_start_ = early_start;
  has_signalled_ = false;
  number_ = number;
  index_ = coordinates(number, launch.grid);
  const Program& program = *launch.program;
  const std::size_t reserved = first_shared_address - program.lowest_shared_address;
  const std::size_t before_dynamic =
      launch.dynamic_shared_bytes == 0 ? program.static_shared_bytes : program.dynamic_shared_offset;
  shared_.assign(reserved + before_dynamic + launch.dynamic_shared_bytes, shared_junk);
  barriers_ = {};
  live_warps_ = all_lanes >> (32 - align_up(volume(launch.block), warp_size) / warp_size);
  blocked_warps_ = 0;
}

bool Block::previous_kernel_is_running() const {
  return early_start_ != nullptr && !early_start_->is_released();
}

bool Block::run(WarpPool& pool) {
  for (int polling_rounds = 0; live_warps_ != 0;) {
    const Mask runnable = live_warps_ & ~blocked_warps_;
    if (runnable == 0) warps_[first_lane(live_warps_)]->report_deadlock();
    bool polled = false;
    for (const int index : LanesOf{runnable}) polled |= run_warp(index, pool) == Warp::Outcome::polling;
    if (polled && ++polling_rounds == polling_rounds_per_turn) return false;
  }
  return true;
}

Warp::Outcome Block::run_warp(int index, WarpPool& pool) {
  std::unique_ptr<Warp>& warp = warps_[index];
  if (!warp) {
    if (pool.empty()) pool.push_back(std::make_unique<Warp>());
    warp = std::move(pool.back());
    pool.pop_back();
    warp->start(*this, index);
  }
  const Warp::Outcome outcome = warp->run();
  if (outcome == Warp::Outcome::finished) {
    pool.push_back(std::move(warp));
    live_warps_ &= ~lane_bit(index);
    if (blocked_warps_ != 0) {
      for (Barrier& barrier : barriers_) release_if_complete(barrier);
    }
  } else if (outcome == Warp::Outcome::blocked) {
    blocked_warps_ |= lane_bit(index);
    if (const auto arrival = warp->arrival()) arrive(index, *arrival);
  }
  return outcome;
}

void Block::arrive(int warp, const Arrival& arrival) {
  Barrier& barrier = barriers_.at(arrival.barrier);
  barrier.expected_threads = arrival.expected_threads;
  ++barrier.arrived_warps;
  barrier.votes.threads += arrival.threads;
  barrier.votes.in_favour += arrival.true_votes;
  if (arrival.waits) {
    barrier.waiting_warps |= lane_bit(warp);
  } else {
    warps_[warp]->leave_barrier();
    blocked_warps_ &= ~lane_bit(warp);
  }
  release_if_complete(barrier);
}

void Block::release_if_complete(Barrier& barrier) {
  const std::uint64_t expected_warps = barrier.expected_threads == 0
                                           ? std::popcount(live_warps_)
                                           : align_up(barrier.expected_threads, warp_size) / warp_size;
  if (static_cast<std::uint64_t>(barrier.arrived_warps) < expected_warps) return;
  votes_ = barrier.votes;
  for (const int warp : LanesOf{barrier.waiting_warps}) warps_[warp]->leave_barrier();
  blocked_warps_ &= ~barrier.waiting_warps;
  barrier = {};
}

}  // namespace ptxbind::sim
