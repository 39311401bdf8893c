// Times a plan's schedules on the program's own iterations, without waiting for any.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "dispatch/stream_state.hpp"

namespace ptxbind::detail {

class Tuner {
 public:
  /// Each candidate gets `rounds` bursts of turns. The first `untimed` of a burst pay for uploading the graph
  /// and for cold caches.
  struct Turns {
    std::size_t rounds;
    std::size_t burst;
    std::size_t untimed;
  };

  Tuner(std::size_t candidates, const Turns& turns);

  /// The candidate to run next; none once all have had their turns. Each round has another order, so that no
  /// candidate always meets the same phase of the program. The first, against which the others are compared,
  /// has the last turn of the first round.
  std::optional<std::size_t> next() const;

  /// Before and after the launch of next(), and between those, before and after each of its parts that is
  /// timed by itself. A failure to time it only loses the sample.
  void begin(const StreamState& stream) noexcept;
  void mark(const StreamState& stream) noexcept;
  void end(const StreamState& stream) noexcept;

  /// Takes in the turns that the GPU has finished. Returns how many microseconds longer they took than the
  /// first candidate would have.
  float collect();

  bool is_finished() const { return !next() && running_.empty(); }

  /// The mean of the middle half of its times, in microseconds; infinite if all samples were lost.
  float time(std::size_t candidate) const;

  /// About the standard error of that.
  float doubt(std::size_t candidate) const;

  /// The least time of each part; empty if all samples were lost.
  const std::vector<float>& parts(std::size_t candidate) const { return samples_[candidate].parts; }

 private:
  struct Turn {
    std::size_t candidate;
    std::vector<OwnedEvent> marks{};
  };

  struct Samples {
    std::vector<float> wholes{};  ///< sorted
    std::vector<float> parts{};
  };

  Turns turns_;
  std::vector<std::size_t> bursts_;  ///< whose each is
  std::size_t turn_ = 0;
  std::optional<Turn> open_;
  std::deque<Turn> running_;
  std::vector<Samples> samples_;
  std::vector<float> uncompared_;  ///< times that came before any of the first candidate
};

}  // namespace ptxbind::detail
