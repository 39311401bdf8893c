// How the runs of one pattern are carried out, from the first plain graph to the fastest rewritten one.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "batch/describe_run.hpp"
#include "batch/optimization.hpp"
#include "batch/replay.hpp"
#include "batch/tuner.hpp"

namespace ptxbind::detail {

/// What a batch's plans share.
struct PlanEnvironment {
  PlanEnvironment(const StreamState& on, const BatchOptions& chosen)
      : stream(on), options(chosen), calls(on) {}

  const StreamState& stream;
  BatchOptions options;
  KeyedCalls calls;
  BatchCounts counts;
  std::map<std::string, std::size_t, std::less<>> bypassed;  ///< how often, by the name of the work
  std::vector<std::shared_ptr<Optimization>> optimizations;  ///< all that may still be running
};

class Plan {
 public:
  Plan(PlanEnvironment& environment, const Run& run, bool grids_vary);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan();

  /// Queues the run. False if that took plain launches, because a graph could not be made; the plan is then
  /// spent.
  bool launch(Run& run, const Pattern& pattern);

  /// The one that ran last.
  const LoadedSchedule& schedule() const { return last_->schedule(); }

  std::size_t notes() const { return as_noted_.schedule().clusters.size(); }
  std::size_t replays() const { return replays_; }

  /// Where optimising stands, and the times of the alternatives.
  std::vector<std::string> progress() const;

  struct Refused {
    std::string title;  ///< of its cluster
    opt::Remark remark;
  };

  /// Those of the schedule that tried the most rewrites, whichever is in use.
  const std::vector<Refused>& refusals() const { return refusals_; }

 private:
  void fall_back();
  void advance(const Run& run, const Pattern& pattern);
  void take_news();
  void keep_winner(const std::vector<float>& times);
  Replay& choose();

  PlanEnvironment& environment_;
  Assumptions assumptions_;

  Steadiness steadiness_;
  Replay as_noted_;
  std::vector<std::unique_ptr<Replay>> optimized_;
  Replay* last_ = &as_noted_;
  std::shared_ptr<Optimization> optimization_;
  std::optional<Tuner> tuner_;
  bool is_started_ = false;
  std::size_t replays_until_start_;
  std::size_t fallbacks_ = 0;
  std::size_t replays_ = 0;
  std::vector<bool> steady_calls_;
  std::vector<std::string> findings_;
  std::vector<Refused> refusals_;
};

}  // namespace ptxbind::detail
