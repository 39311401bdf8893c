#include "batch/schedule_search.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "dispatch/load_gate.hpp"

namespace ptxbind::detail {
namespace {

using Purpose = opt::Round::Purpose;

// A later candidate must win by this much.
constexpr float winning_margin = 0.99F;

// Where the iterations differ so much that a loser may well be this much faster, they are timed again.
constexpr float gain_worth_a_runoff = 0.03F;
constexpr std::size_t most_rounds_of_runoff = 8;

// The host can queue a thousand such runs in the time of a few dozen.
constexpr float long_run_microseconds = 50;

// About what the host needs to load a kernel, and to put a cluster in a graph.
constexpr Budget::Duration time_to_load{100};
constexpr Budget::Duration time_to_instantiate{10};

Tuner::Turns turns_for(Purpose purpose, std::size_t candidates, std::size_t most_rounds = 4) {
  if (purpose == Purpose::time_clusters) return {.rounds = 3, .burst = 1, .untimed = 0};
  if (purpose == Purpose::check) return {.rounds = 1, .burst = 3, .untimed = 1};
  constexpr std::size_t bursts_in_all = 24;
  return {.rounds = std::clamp<std::size_t>(bursts_in_all / candidates, 3, most_rounds),
          .burst = 4,
          .untimed = 1};
}

std::vector<ScheduleSearch::Refused> refusals_of(const opt::Schedule& schedule) {
  std::vector<ScheduleSearch::Refused> refusals;
  for (const opt::Cluster& cluster : schedule.clusters) {
    for (const opt::Remark& remark : cluster.remarks) {
      if (remark.refusal) refusals.push_back({cluster.title, remark});
    }
  }
  return refusals;
}

/// Only a schedule that tries stencils can say what stops them.
void add_new_refusals(std::vector<ScheduleSearch::Refused>& refusals, const opt::Schedule& schedule) {
  for (ScheduleSearch::Refused& refused : refusals_of(schedule)) {
    const auto is_same = [&](const auto& known) { return known.remark.text() == refused.remark.text(); };
    if (std::ranges::none_of(refusals, is_same)) refusals.push_back(std::move(refused));
  }
}

}  // namespace

ScheduleSearch::ScheduleSearch(PlanEnvironment& environment, std::shared_ptr<Replay> as_noted,
                               opt::LaunchGraph graph, std::vector<bool> steady_calls)
    : environment_(environment),
      as_noted_(std::move(as_noted)),
      steady_calls_(std::move(steady_calls)),
      has_long_runs_(opt::has_large_launch(graph, gpu_of(environment.stream.context()))),
      optimization_(std::make_shared<Optimization>(environment.stream.context())) {
  std::erase_if(environment_.optimizations, [](const auto& earlier) { return earlier.use_count() == 1; });
  environment_.optimizations.push_back(optimization_);
  environment_.budget.begin();
  optimization_->start(std::move(graph), environment.options, environment.budget.time_to_compile());
}

ScheduleSearch::~ScheduleSearch() {
  if (optimization_) optimization_->cancel();
}

void ScheduleSearch::advance() {
  if (is_over()) return;
  if (has_long_runs_) environment_.pacer.keep_pace(environment_.stream);
  if (tuner_) {
    environment_.budget.spend(Budget::Duration(tuner_->collect()));
    has_long_runs_ |= std::isfinite(tuner_->time(1)) && tuner_->time(1) > long_run_microseconds;
    if (tuner_->is_finished()) end_round();
  }
  while (!tuner_ && optimization_ && optimization_->has_news() && take_news()) {
  }
  is_trial_ = tuner_ && tuner_->next() && environment_.budget.allows({});
}

/// False if the news must wait.
bool ScheduleSearch::take_news() {
  const StreamState& stream = environment_.stream;
  if (const std::size_t kernels = optimization_->kernels_to_load(); kernels > 0) {
    if (!environment_.budget.allows(time_to_load * kernels) ||
        !LoadGate::of(stream.context()).try_pass(stream))
      return false;
    const auto start = Budget::Clock::now();
    optimization_->load_next_round();
    trim_kernels(stream.context());
    environment_.budget.spend(Budget::Clock::now() - start);
  }
  if (std::optional<Optimization::Round> round = optimization_->take_round()) {
    begin_round(*std::move(round));
    return true;
  }
  if (const std::optional<std::string> failure = optimization_->ending()) {
    if (!failure->empty()) findings_.push_back("optimising failed: " + *failure);
    optimization_ = nullptr;
  }
  return false;
}

void ScheduleSearch::begin_round(Optimization::Round round) {
  if (!std::exchange(has_had_round_, true)) {
    refusals_ = refusals_of(round.schedules.front());
    is_known_silent_ = std::ranges::all_of(round.schedules.front().graph->nodes, [](const opt::Node& node) {
      return node.facts && !node.facts->effects.has_output;
    });
  }
  for (const LoadedSchedule& schedule : round.schedules) {
    if (schedule.strategy.reach == opt::Reach::stencils) add_new_refusals(refusals_, schedule);
  }
  purpose_ = round.purpose;
  candidates_ = {as_noted_};
  for (LoadedSchedule& schedule : round.schedules) {
    schedule.steady_calls = steady_calls_;
    schedule.substituted = as_noted_->schedule().substituted;
    schedule.times_large_clusters = purpose_ == Purpose::time_clusters;
    environment_.budget.spend(time_to_instantiate * schedule.clusters.size());
    candidates_.push_back(std::make_shared<Replay>(std::move(schedule)));
  }
  if (purpose_ == Purpose::use) {
    best_ = std::exchange(candidates_, {}).back();
  } else {
    tuner_.emplace(candidates_.size(), turns_for(purpose_, candidates_.size()));
  }
}

void ScheduleSearch::end_round() {
  if (purpose_ == Purpose::check && tuner_->time(1) * winning_margin <= tuner_->time(0))
    best_ = candidates_[1];
  if (purpose_ == Purpose::time_clusters) report_clusters();
  if (purpose_ == Purpose::choose && begin_runoff(keep_winner())) return;
  tuner_.reset();
  candidates_.clear();
}

void ScheduleSearch::report_clusters() {
  Optimization::Measurements measurements;
  for (std::size_t candidate = 1; candidate < candidates_.size(); ++candidate) {
    const LoadedSchedule& schedule = candidates_[candidate]->schedule();
    const std::vector<float>& times = tuner_->parts(candidate);
    for (std::size_t i = 0, part = 0; i < schedule.clusters.size() && part < times.size(); ++i) {
      if (!schedule.clusters[i].is_large) continue;
      const opt::Measurement measured{times[part++],
                                      schedule.kernels[i] ? schedule.kernels[i]->registers() : 0};
      if (std::isfinite(measured.microseconds)) measurements.emplace_back(schedule.clusters[i], measured);
    }
  }
  optimization_->resume(std::move(measurements));
}

/// The run as noted is compared last, so that it needs the margin too.
std::size_t ScheduleSearch::keep_winner() {
  std::size_t winner = 1;
  for (std::size_t place = 1; place <= candidates_.size(); ++place) {
    const std::size_t i = place % candidates_.size();
    if (tuner_->time(i) < tuner_->time(winner) * winning_margin) winner = i;
    const LoadedSchedule& schedule = candidates_[i]->schedule();
    findings_.push_back(fmt::format("timed {}at {:.1f} us: {} ({} steps)", is_runoff_ ? "again " : "",
                                    tuner_->time(i), schedule.name, schedule.clusters.size()));
  }
  best_ = candidates_[winner];
  best_time_ = tuner_->time(winner);
  return winner;
}

/// False if the winner is clear enough.
bool ScheduleSearch::begin_runoff(std::size_t winner) {
  const auto is_rival = [&](std::size_t i) {
    const float doubt = std::hypot(tuner_->doubt(i), tuner_->doubt(winner));
    return i != winner && tuner_->time(i) - doubt < tuner_->time(winner) * (1 - gain_worth_a_runoff);
  };
  std::vector<std::shared_ptr<Replay>> rivals{as_noted_};
  bool has_rival = is_rival(0);
  for (std::size_t i = 1; i < candidates_.size(); ++i) {
    has_rival |= is_rival(i);
    if (is_rival(i) || i == winner) rivals.push_back(candidates_[i]);
  }
  if (!has_rival || std::exchange(is_runoff_, true)) return false;
  candidates_ = std::move(rivals);
  tuner_.emplace(candidates_.size(), turns_for(purpose_, candidates_.size(), most_rounds_of_runoff));
  return true;
}

const std::shared_ptr<Replay>& ScheduleSearch::next() const {
  return is_trial_ ? candidates_[*tuner_->next()] : best_;
}

bool ScheduleSearch::launch(Run& run) {
  const StreamState& stream = environment_.stream;
  Replay& replay = *next();
  if (!std::exchange(is_trial_, false)) return replay.launch(run, stream, environment_.calls);
  tuner_->begin(stream);
  if (!replay.launch(run, stream, environment_.calls, [&] { tuner_->mark(stream); })) return false;
  tuner_->end(stream);
  return true;
}

std::vector<std::string> ScheduleSearch::progress() const {
  std::vector<std::string> lines = findings_;
  if (tuner_) {
    lines.emplace_back("the alternatives are being timed");
  } else if (optimization_) {
    lines.emplace_back(optimization_->needs_loading()
                           ? "rewritten kernels will be loaded once every stream's running kernels have ended"
                           : "rewritten kernels are being compiled");
  }
  return lines;
}

}  // namespace ptxbind::detail
