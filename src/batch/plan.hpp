// How the runs of one pattern are carried out, from the first plain graph to the fastest rewritten one.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "batch/optimizer.hpp"
#include "batch/replay.hpp"
#include "batch/tuner.hpp"

namespace ptxbind::detail {

/// What a batch's plans share.
struct Workshop {
  Workshop(const StreamState& on, const BatchOptions& chosen) : stream(on), options(chosen), calls(on) {}

  const StreamState& stream;
  BatchOptions options;
  KeyedCalls calls;
  BatchCounts counts;
  std::vector<std::shared_ptr<Optimization>> optimizations;  ///< all that may still be running
};

class Plan {
 public:
  Plan(Workshop& workshop, const Run& run, bool grids_vary);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan();

  /// Queues the run. False if that took plain launches, because a graph could not be made; the plan is then
  /// spent.
  bool launch(Run& run, const Pattern& pattern);

  /// The one that ran last.
  const Schedule& schedule() const { return last_->schedule(); }

  /// Where optimising stands, and the times of the alternatives.
  std::vector<std::string> remarks() const;

 private:
  void fall_back();
  void advance(const Run& run, const Pattern& pattern);
  void keep_winner(const std::vector<float>& times);
  Replay& choose();

  Workshop& workshop_;
  bool grids_vary_;
  bool slices_move_ = false;

  Steadiness steadiness_;
  Replay as_noted_;
  std::vector<std::unique_ptr<Replay>> optimized_;
  Replay* last_ = &as_noted_;
  std::shared_ptr<Optimization> optimization_;
  std::optional<Tuner> tuner_;
  bool is_started_ = false;
  std::size_t replays_until_start_;
  std::size_t fallbacks_ = 0;
  std::vector<std::string> findings_;
};

}  // namespace ptxbind::detail
