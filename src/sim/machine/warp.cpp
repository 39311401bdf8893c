#include "sim/machine/warp.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "sim/machine/block.hpp"

namespace ptxbind::sim {
namespace {

// Above the 32 rounds that a warp's lanes need to get through one compare-and-swap loop together.
constexpr int polls_per_turn = 80;
constexpr std::uint32_t nowhere = std::numeric_limits<std::uint32_t>::max();

}  // namespace

void Warp::start(Block& block, int index) {
  block_ = &block;
  index_ = index;
  program_ = block.launch().program.get();
  constants_ = program_->constants.data();
  if (registers_.size() < program_->register_count) registers_.resize(program_->register_count);
  for (Stack& stack : stacks_) {
    stack.bytes.resize(program_->frame_bytes);
    stack.frames.clear();
    stack.saved_registers.clear();
  }
  const auto threads = volume(block.launch().block) - index * warp_size;
  live_ = threads >= warp_size ? all_lanes : lane_bit(static_cast<int>(threads)) - 1;
  paths_.assign(1, {.lanes = live_});
  polls_left_ = polls_per_turn;
}

Warp::Outcome Warp::run() {
  resume(State::polling, all_lanes);
  if (block_->early_start() != nullptr && !block_->previous_kernel_is_running())
    resume(State::awaiting_kernel, all_lanes);
  while (choose_path()) run_path();
  if (paths_.empty()) return Outcome::finished;
  return (lanes_in(State::polling) | lanes_in(State::awaiting_kernel)) != 0 ? Outcome::polling
                                                                            : Outcome::blocked;
}

std::vector<Warp::Path>::iterator Warp::furthest_behind(State state) {
  const auto found = std::ranges::min_element(paths_, {}, [&](const Path& path) {
    return std::tuple(path.state != state, -path.depth, path.position);
  });
  return found != paths_.end() && found->state == state ? found : paths_.end();
}

bool Warp::choose_path() {
  if (const Mask waiting = lanes_in(State::meeting)) resume(State::meeting, complete_meetings(waiting));
  auto chosen = furthest_behind(State::ready);
  if (chosen == paths_.end()) {
    const auto gathered = furthest_behind(State::converging);
    if (gathered == paths_.end()) return false;
    const Mask lanes = gathered->lanes;
    show_values(op_before(*gathered), lanes);
    for (const int lane : LanesOf{lanes}) members_[lane] = lanes;
    resume(State::converging, lanes);
    chosen = furthest_behind(State::ready);
  }
  current_ = *chosen;
  paths_.erase(chosen);
  const auto next = furthest_behind(State::ready);
  stop_at_ = next != paths_.end() && next->depth == current_.depth ? next->position : nowhere;
  return true;
}

void Warp::run_path() {
  const Op* const code = program_->code.data();
  const Mask lanes = current_.lanes;  // Whatever changes them also ends this loop.
  std::uint64_t instructions = 0;
  while (current_.position < stop_at_) {
    const Op& op = code[current_.position++];
    instructions += op.is_counted ? 1 : 0;
    const Mask active = op.guard ? lanes & (true_lanes(read(*op.guard)) ^ op.guard_flip) : lanes;
    if (active != 0) op.run(*this, op, active);
  }
  block_->count(instructions * std::popcount(lanes));
  add(current_);
}

void Warp::add(const Path& path) {
  if (path.lanes == 0) return;
  const auto same = std::ranges::find_if(paths_, [&](const Path& other) {
    return other.position == path.position && other.depth == path.depth && other.state == path.state;
  });
  if (same == paths_.end()) {
    paths_.push_back(path);
  } else {
    same->lanes |= path.lanes;
  }
}

void Warp::split_off(const Path& path) {
  add(path);
  current_.lanes &= ~path.lanes;
  stop_at_ = 0;
}

void Warp::park(Mask lanes, State state) { split_off({current_.position, current_.depth, lanes, state}); }

void Warp::jump(Mask lanes, std::uint32_t target, int depth_change) {
  if (polls_left_ <= 0 && depth_change == 0 && target < current_.position) {
    polls_left_ = polls_per_turn;
    split_off({target, current_.depth, lanes, State::polling});
  } else if (lanes == current_.lanes && depth_change == 0 && stop_at_ != 0) {
    current_.position = target;
  } else {
    split_off({target, current_.depth + depth_change, lanes, State::ready});
  }
}

void Warp::exit(Mask lanes) {
  live_ &= ~lanes;
  current_.lanes &= ~lanes;
  stop_at_ = 0;
}

void Warp::show_values(const Op& op, Mask lanes) {
  const Lanes& values = read(op.slots[slot::value]);
  for (const int lane : LanesOf{lanes}) shown_[lane] = values[lane];
}

void Warp::meet_members(const Op& op, Mask lanes) {
  show_values(op, lanes);
  const Lanes& members = read(op.slots[slot::members]);
  Mask named = 0;
  for (const int lane : LanesOf{lanes}) {
    members_[lane] = static_cast<Mask>(members[lane]);
    if ((members_[lane] & lane_bit(lane)) == 0) {
      fault(op, lane, Status::illegal_instruction,
            fmt::format("lane {} is not in its own member mask {:#010x}", lane,
                        static_cast<Mask>(members[lane])));
    }
    named |= members_of(lane);
  }
  if (named != lanes) return park(lanes, State::meeting);
  if (op.inner != nullptr) op.inner(*this, op, lanes);
}

Mask Warp::complete_meetings(Mask waiting) const {
  Mask complete = 0;
  for (const int lane : LanesOf{waiting}) {
    const Mask members = members_of(lane);
    if ((complete & lane_bit(lane)) != 0 || (members & ~waiting) != 0) continue;
    Mask agreeing = 0;
    for (const int other : LanesOf{members}) agreeing |= members_of(other) == members ? lane_bit(other) : 0;
    if (agreeing == members) complete |= members;
  }
  return complete;
}

void Warp::resume(State state, Mask lanes) {
  // By index, because `add` appends.
  for (std::size_t i = paths_.size(); i-- > 0;) {
    const Path path = paths_[i];
    const Mask resumed = path.lanes & lanes;
    if (path.state != state || resumed == 0) continue;
    if (state != State::polling) {
      if (const Op& op = op_before(path); op.inner != nullptr) op.inner(*this, op, resumed);
    }
    paths_[i].lanes &= ~resumed;
    add({path.position, path.depth, resumed, State::ready});
  }
  std::erase_if(paths_, [](const Path& path) { return path.lanes == 0; });
}

Mask Warp::lanes_in(State state) const {
  Mask lanes = 0;
  for (const Path& path : paths_) lanes |= path.state == state ? path.lanes : 0;
  return lanes;
}

std::optional<Arrival> Warp::arrival() const {
  std::optional<Arrival> arrival;
  for (const Path& path : paths_) {
    if (path.state != State::at_barrier) return {};
    const Op& op = op_before(path);
    const int lane = first_lane(path.lanes);
    const auto barrier = static_cast<std::uint32_t>(read(op.slots[slot::barrier])[lane]);
    if (!arrival)
      arrival = {barrier, static_cast<std::uint32_t>(read(op.slots[slot::members])[lane]), op.detail != 0};
    if (arrival->barrier != barrier) return {};
    arrival->threads += std::popcount(path.lanes);
    arrival->true_votes += std::popcount(path.lanes & true_lanes(read(op.slots[slot::value])));
  }
  return arrival;
}

void Warp::leave_barrier() { resume(State::at_barrier, all_lanes); }

void Warp::report_deadlock() const {
  const Path& path = paths_.front();
  std::string what = "this barrier can never complete";
  if (paths_.size() > 1) {
    const Path& other = paths_.back();
    what += fmt::format(", because lane {} of the same warp waits in {}", first_lane(other.lanes),
                        describe(*program_, *op_before(other).instruction));
  } else {
    what += ", because every other thread of the block is waiting or has exited";
  }
  fault(op_before(path), first_lane(path.lanes), Status::launch_timeout, what);
}

void Warp::fault(const Op& op, int lane, Status status, const std::string& what) const {
  const auto text_of = [](const Extent& index) {
    return fmt::format("({}, {}, {})", index[0], index[1], index[2]);
  };
  const Extent thread = coordinates(index_ * warp_size + lane, block_->launch().block);
  refuse(status, "{}, block {}, thread {}: {}; in {}", describe_kernel(*program_), text_of(block_->index()),
         text_of(thread), what, describe(*program_, *op.instruction));
}

}  // namespace ptxbind::sim
