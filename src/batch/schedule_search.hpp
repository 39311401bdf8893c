// Finds the fastest schedule of a plan: has candidates compiled, and times them on the program's own runs.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "batch/optimization.hpp"
#include "batch/plan_environment.hpp"
#include "batch/replay.hpp"
#include "batch/tuner.hpp"

namespace ptxbind::detail {

class ScheduleSearch {
 public:
  /// `as_noted` runs until there is something better, and is the one to beat.
  ScheduleSearch(PlanEnvironment& environment, std::shared_ptr<Replay> as_noted, opt::LaunchGraph graph,
                 std::vector<bool> steady_calls);
  ScheduleSearch(const ScheduleSearch&) = delete;
  ScheduleSearch& operator=(const ScheduleSearch&) = delete;
  ~ScheduleSearch();

  /// Takes in what has been compiled or timed since the last run.
  void advance();

  /// What the next run is to use.
  const std::shared_ptr<Replay>& next() const;

  /// Launches next(), as Replay::launch does, and times it if that is wanted.
  bool launch(Run& run);

  /// Where the search stands, and the times of the alternatives.
  std::vector<std::string> progress() const;

  struct Refused {
    std::string title;  ///< of its cluster
    opt::Remark remark;
  };

  /// Those of the schedule that tried the most rewrites, whichever is in use.
  const std::vector<Refused>& refusals() const { return refusals_; }

 private:
  bool take_news();
  void begin_round(Optimization::Round round);
  void end_round();
  void report_clusters();
  void keep_winner();

  PlanEnvironment& environment_;
  std::shared_ptr<Replay> as_noted_;
  std::vector<bool> steady_calls_;
  bool has_long_runs_;
  std::shared_ptr<Optimization> optimization_;  ///< null once the search is over
  std::shared_ptr<Replay> best_ = as_noted_;

  // The round that is being timed.
  opt::Round::Purpose purpose_{};
  std::vector<std::shared_ptr<Replay>> candidates_;  ///< the first is the run as noted
  std::optional<Tuner> tuner_;
  bool is_trial_ = false;  ///< the next run is

  bool has_had_round_ = false;
  std::vector<std::string> findings_;
  std::vector<Refused> refusals_;
};

}  // namespace ptxbind::detail
