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

  bool is_over() const { return !optimization_ && !tuner_; }

  /// Whether there is anything but the run as noted yet, or ever will be.
  bool has_begun_to_run() const { return has_had_round_ || is_over(); }

  /// False until its kernels have been examined.
  bool is_known_silent() const { return is_known_silent_; }

  /// The winner's, once it has been chosen.
  std::optional<float> microseconds() const { return tuner_ ? std::nullopt : best_time_; }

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
  std::size_t keep_winner();
  bool begin_runoff(std::size_t winner);

  PlanEnvironment& environment_;
  std::shared_ptr<Replay> as_noted_;
  std::vector<bool> steady_calls_;
  bool has_long_runs_;
  std::shared_ptr<Optimization> optimization_;  ///< null once the search is over
  std::shared_ptr<Replay> best_ = as_noted_;
  std::optional<float> best_time_;

  // The round that is being timed.
  opt::Round::Purpose purpose_{};
  std::vector<std::shared_ptr<Replay>> candidates_;  ///< the first is the run as noted
  std::optional<Tuner> tuner_;
  bool is_runoff_ = false;
  bool is_trial_ = false;  ///< the next run is

  bool has_had_round_ = false;
  bool is_known_silent_ = false;
  std::vector<std::string> findings_;
  std::vector<Refused> refusals_;
};

}  // namespace ptxbind::detail
