#include "batch/schedule_search.hpp"

#include <fmt/core.h>

#include "dispatch/load_gate.hpp"

namespace ptxbind::detail {
namespace {

// Timing is noisy, so a later candidate must win by this much.
constexpr float winning_margin = 0.99F;

std::vector<ScheduleSearch::Refused> refusals_of(const opt::Schedule& schedule) {
  std::vector<ScheduleSearch::Refused> refusals;
  for (const opt::Cluster& cluster : schedule.clusters) {
    for (const opt::Remark& remark : cluster.remarks) {
      if (remark.refusal) refusals.push_back({cluster.title, remark});
    }
  }
  return refusals;
}

}  // namespace

ScheduleSearch::ScheduleSearch(PlanEnvironment& environment, std::shared_ptr<Replay> as_noted,
                               opt::LaunchGraph graph, std::vector<bool> steady_calls)
    : environment_(environment),
      as_noted_(std::move(as_noted)),
      steady_calls_(std::move(steady_calls)),
      optimization_(
          Optimization::start(environment.stream.context(), std::move(graph), environment.options)) {
  std::erase_if(environment_.optimizations, [](const auto& earlier) { return earlier.use_count() == 1; });
  environment_.optimizations.push_back(optimization_);
}

ScheduleSearch::~ScheduleSearch() {
  if (optimization_) optimization_->cancel();
}

void ScheduleSearch::advance() {
  if (optimization_ && optimization_->has_news()) {
    take_news();
  } else if (tuner_) {
    if (const auto times = tuner_->results()) keep_winner(*times);
  }
}

void ScheduleSearch::take_news() {
  const StreamState& stream = environment_.stream;
  if (optimization_->needs_loading() && LoadGate::of(stream.context()).try_pass(stream)) {
    optimization_->load();
    trim_kernels(stream.context());
  }
  Optimization::News news = optimization_->take_news();
  for (LoadedSchedule& schedule : news.schedules) {
    if (optimized_.empty()) refusals_ = refusals_of(schedule);
    schedule.steady_calls = steady_calls_;
    optimized_.push_back(std::make_shared<Replay>(std::move(schedule)));
  }
  if (!news.failure.empty()) findings_.push_back("optimising failed: " + news.failure);
  if (!news.is_finished) return;
  optimization_ = nullptr;
  if (environment_.options.tune && !optimized_.empty()) tuner_.emplace(optimized_.size() + 1);
}

/// The last candidate is the run as noted.
void ScheduleSearch::keep_winner(const std::vector<float>& times) {
  optimized_.push_back(as_noted_);
  std::size_t winner = 0;
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (times[i] < times[winner] * winning_margin) winner = i;
    const LoadedSchedule& schedule = optimized_[i]->schedule();
    findings_.push_back(
        fmt::format("timed at {:.1f} us: {} ({} steps)", times[i], schedule.name, schedule.clusters.size()));
  }
  tuner_.reset();
  optimized_ = {optimized_[winner]};
}

const std::shared_ptr<Replay>& ScheduleSearch::next() const {
  const std::size_t candidate = tuner_ ? tuner_->next().value_or(0) : 0;
  return candidate < optimized_.size() ? optimized_[candidate] : as_noted_;
}

bool ScheduleSearch::launch(Run& run) {
  const StreamState& stream = environment_.stream;
  const bool is_timed = tuner_ && tuner_->next();
  if (is_timed) tuner_->begin(stream);
  if (!next()->launch(run, stream, environment_.calls)) return false;
  if (is_timed) tuner_->end(stream);
  return true;
}

std::vector<std::string> ScheduleSearch::progress() const {
  std::vector<std::string> lines = findings_;
  if (optimization_) {
    lines.emplace_back(optimization_->needs_loading()
                           ? "rewritten kernels will be loaded once every stream's running kernels have ended"
                           : "rewritten kernels are being compiled");
  }
  if (tuner_) lines.emplace_back("the alternatives are being timed");
  return lines;
}

}  // namespace ptxbind::detail
