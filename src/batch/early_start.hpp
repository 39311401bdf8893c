// After the host has waited, the GPU idles until the next step has been noted. This finds the places in a
// long step at which what has been noted so far should go ahead. They are the same each time, so that each
// part keeps its plan.
#pragma once

#include <chrono>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "dispatch/shape.hpp"

namespace ptxbind::detail {

class EarlyStart {
 public:
  /// Call it before each launch or call is noted. True if the step's earlier notes should be submitted first.
  bool cuts_before(std::uint64_t work, const Shape& shape) {
    return ++notes_ >= next_look_ && look(work, shape);
  }

  /// The note that it was last asked about is a call that may run beside others.
  void mark_parallel_call();

  /// `host_waits` counts the context's.
  void begin_step(std::uint64_t host_waits);

  /// Call it before the step's last submit, and then tell it if that needed plain launches.
  void end_step();
  void discard_wait() { timed_ = nullptr; }

 private:
  using Clock = std::chrono::steady_clock;

  /// The numbers of the first and the last of some notes.
  struct Stretch {
    std::size_t first, last;
  };

  /// Of the steps that begin with the same kernels.
  struct Profile {
    unsigned steps_after_wait = 0;  ///< in a row
    unsigned waits_timed = 0;
    bool was_short = false;  ///< the last time, so that reading the clock would only slow it
    std::size_t least_notes = SIZE_MAX;
    Clock::duration least_time_for_note = Clock::duration::max();
    Clock::duration least_wait = Clock::duration::max();
    std::vector<std::size_t> cuts;  ///< as counts of notes, in rising order
    std::vector<Stretch> parallel_calls;

    bool is_decided() const;
    void decide();
    void move_cuts_off_calls();
  };

  bool look(std::uint64_t work, const Shape& shape);
  void recognize();
  void aim_at(std::size_t cut);

  std::size_t notes_ = 0;
  std::size_t next_look_ = 0;
  std::uint64_t key_ = 0;
  std::uint64_t host_waits_ = 0;
  std::size_t notes_since_wait_ = 0;  ///< in earlier steps
  Profile* profile_ = nullptr;
  Profile* timed_ = nullptr;  ///< whose step has ended, at `since_`
  std::size_t cut_ = 0;
  std::uint64_t previous_work_ = 0;
  Shape previous_shape_;
  std::vector<Stretch> parallel_calls_;
  Clock::time_point since_;
  std::unordered_map<std::uint64_t, Profile> profiles_;
};

}  // namespace ptxbind::detail
