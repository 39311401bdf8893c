// Times a plan's schedules on the program's own iterations, without waiting for any.
#pragma once

#include <optional>
#include <vector>

#include "dispatch/stream_state.hpp"

namespace ptxbind::detail {

class Tuner {
 public:
  explicit Tuner(std::size_t candidates) : candidates_(candidates) {}

  /// The candidate to run next; none once all have had their turns.
  std::optional<std::size_t> next() const;

  /// Around the launch of next(). A failure to time it only loses the sample.
  void begin(const StreamState& stream) noexcept;
  void end(const StreamState& stream) noexcept;

  /// Each candidate's median in microseconds, once the GPU has finished the last turn.
  std::optional<std::vector<float>> results() const;

 private:
  struct Sample {
    std::size_t candidate;
    OwnedEvent start;
    OwnedEvent end;
  };

  std::size_t candidates_;
  std::size_t turn_ = 0;
  std::optional<Sample> open_;
  std::vector<Sample> samples_;
};

}  // namespace ptxbind::detail
