// How the runs of one pattern are carried out, from the first plain graph to the fastest rewritten one.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "batch/describe_run.hpp"
#include "batch/schedule_search.hpp"
#include "dispatch/read_ahead.hpp"

namespace ptxbind::detail {

enum class Shapes : bool { fixed, varying };

class Plan {
 public:
  Plan(PlanEnvironment& environment, const Run& run, const Pattern& pattern, Shapes shapes);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  /// Queues the run. False if that took plain launches, because a graph could not be made;
  /// the plan is then spent.
  bool launch(Run& run, const Pattern& pattern);

  /// For a run that has another good way to go. Takes it in without queueing it, unless it has compiled
  /// schedules for it: then the answer is true.
  bool is_ready_for(const Run& run, const Pattern& pattern);

  /// Whether none of its kernels prints or asserts.
  bool is_known_silent() const { return search_ && search_->is_known_silent(); }

  /// Of a run, once the fastest schedule has been chosen.
  std::optional<float> microseconds() const { return search_ ? search_->microseconds() : std::nullopt; }

  /// The one that ran last.
  const LoadedSchedule& schedule() const { return last_->schedule(); }

  const std::shared_ptr<ReadForecast>& read_forecast() const { return read_forecast_; }

  std::size_t notes() const { return as_noted_->schedule().clusters.size(); }
  std::size_t replays() const { return replays_; }

  /// Where optimising stands, and the times of the alternatives.
  std::vector<std::string> progress() const;

  std::span<const ScheduleSearch::Refused> refusals() const;

 private:
  void fall_back(const char* cause);
  void observe(const Run& run, const Pattern& pattern);
  void advance(const Run& run, const Pattern& pattern);
  const std::shared_ptr<Replay>& choose() const { return search_ ? search_->next() : as_noted_; }

  PlanEnvironment& environment_;
  Assumptions assumptions_;

  Steadiness steadiness_;
  Steadiness shape_steadiness_;
  Shapes shapes_;
  std::shared_ptr<Replay> as_noted_;
  std::shared_ptr<Replay> last_ = as_noted_;
  std::optional<ScheduleSearch> search_;
  std::size_t replays_until_start_;
  std::size_t fallbacks_ = 0;
  std::string latest_fallback_;
  std::size_t replays_ = 0;
  std::vector<std::string> findings_;
  std::shared_ptr<ReadForecast> read_forecast_ = std::make_shared<ReadForecast>();
};

}  // namespace ptxbind::detail
