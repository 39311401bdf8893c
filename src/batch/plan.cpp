#include "batch/plan.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "batch/kernel_cache.hpp"
#include "batch/verify.hpp"
#include "dispatch/load_gate.hpp"

namespace ptxbind::detail {
namespace {

// Enough to see which integers are counters, and to spare the compiler a sequence that comes only twice.
constexpr std::size_t replays_before_optimizing = 3;

// Each fallback costs a round of compiling. After this many, nothing is taken for constant.
constexpr std::size_t most_fallbacks = 6;

// Timing is noisy, so a later candidate must win by this much.
constexpr float winning_margin = 0.99F;

std::vector<Plan::Refused> refusals_of(const opt::Schedule& schedule) {
  std::vector<Plan::Refused> refusals;
  for (const opt::Cluster& cluster : schedule.clusters) {
    for (const opt::Remark& remark : cluster.remarks) {
      if (remark.refusal) refusals.push_back({cluster.title, remark});
    }
  }
  return refusals;
}

}  // namespace

Plan::Plan(PlanEnvironment& environment, const Run& run, bool grids_vary)
    : environment_(environment),
      assumptions_{.bakes = environment.options.bake, .grids_vary = grids_vary},
      steadiness_(run.words()),
      as_noted_(schedule_as_noted(run)),
      replays_until_start_(replays_before_optimizing) {}

Plan::~Plan() {
  if (optimization_) optimization_->cancel();
}

void Plan::fall_back() {
  if (optimization_) optimization_->cancel();
  optimization_ = nullptr;
  last_ = &as_noted_;
  optimized_.clear();
  tuner_.reset();
  findings_.clear();
  steadiness_.rely_on_nothing();
  is_started_ = false;
  replays_until_start_ = replays_before_optimizing;
  ++environment_.counts.fallbacks;
  if (++fallbacks_ >= most_fallbacks) steadiness_.distrust_everything();
}

void Plan::advance(const Run& run, const Pattern& pattern) {
  if (!is_started_ && --replays_until_start_ == 0) {
    is_started_ = true;
    steady_calls_ = find_steady_calls(run, steadiness_);
    optimization_ =
        Optimization::start(environment_.stream.context(),
                            describe_run(run, pattern, assumptions_, steadiness_), environment_.options);
    std::erase_if(environment_.optimizations, [](const auto& earlier) { return earlier.use_count() == 1; });
    environment_.optimizations.push_back(optimization_);
  } else if (optimization_ && optimization_->has_news()) {
    take_news();
  } else if (tuner_) {
    if (const auto times = tuner_->results()) keep_winner(*times);
  }
}

void Plan::take_news() {
  const StreamState& stream = environment_.stream;
  if (optimization_->needs_loading() && LoadGate::of(stream.context()).try_pass(stream)) {
    optimization_->load();
    trim_kernels(stream.context());
  }
  Optimization::News news = optimization_->take_news();
  for (LoadedSchedule& schedule : news.schedules) {
    if (optimized_.empty()) refusals_ = refusals_of(schedule);
    schedule.steady_calls = steady_calls_;
    optimized_.push_back(std::make_unique<Replay>(std::move(schedule)));
  }
  if (!news.failure.empty()) findings_.push_back("optimising failed: " + news.failure);
  if (!news.is_finished) return;
  optimization_ = nullptr;
  if (environment_.options.tune && !optimized_.empty()) tuner_.emplace(optimized_.size() + 1);
}

/// The last candidate is the run as noted.
void Plan::keep_winner(const std::vector<float>& times) {
  std::size_t winner = 0;
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (times[i] < times[winner] * winning_margin) winner = i;
    const LoadedSchedule& schedule = i < optimized_.size() ? optimized_[i]->schedule() : as_noted_.schedule();
    findings_.push_back(
        fmt::format("timed at {:.1f} us: {} ({} steps)", times[i], schedule.name, schedule.clusters.size()));
  }
  tuner_.reset();
  last_ = &as_noted_;
  std::unique_ptr<Replay> kept = winner < optimized_.size() ? std::move(optimized_[winner]) : nullptr;
  optimized_.clear();
  if (kept) optimized_.push_back(std::move(kept));
}

Replay& Plan::choose() {
  const std::size_t candidate = tuner_ ? tuner_->next().value_or(0) : 0;
  return candidate < optimized_.size() ? *optimized_[candidate] : as_noted_;
}

bool Plan::launch(Run& run, const Pattern& pattern) {
  if (!steadiness_.observe(run.words())) fall_back();
  try {
    advance(run, pattern);
  } catch (const std::exception& error) {
    findings_.push_back(fmt::format("optimising failed: {}", error.what()));
  }
  if (!choose().guards_hold(run)) {
    assumptions_.slices_move = true;
    fall_back();
  }
  last_ = &choose();
  const StreamState& stream = environment_.stream;
  if (last_ != &as_noted_ && is_verifying() && !last_->is_verified) [[unlikely]] {
    findings_.push_back(launch_and_verify(last_->schedule(), run, stream, environment_.calls));
    last_->is_verified = true;
  } else {
    const bool is_timed = tuner_ && tuner_->next();
    if (is_timed) tuner_->begin(stream);
    if (!last_->launch(run, stream, environment_.calls)) return false;
    if (is_timed) tuner_->end(stream);
  }
  ++replays_;
  ++environment_.counts.replays;
  environment_.counts.rewritten_replays += last_->is_rewritten() ? 1 : 0;
  environment_.counts.launches_run += last_->schedule().clusters.size();
  return true;
}

std::vector<std::string> Plan::progress() const {
  std::vector<std::string> lines = findings_;
  if (!is_started_) lines.emplace_back("not yet replayed often enough to be optimised");
  if (optimization_) {
    lines.emplace_back(optimization_->needs_loading()
                           ? "rewritten kernels will be loaded once every stream's running kernels have ended"
                           : "rewritten kernels are being compiled");
  }
  if (tuner_) lines.emplace_back("the alternatives are being timed");
  if (fallbacks_ > 0)
    lines.push_back(fmt::format(
        "fell back {} times, as a baked value, a fused range or a call's buffers or values changed",
        fallbacks_));
  return lines;
}

}  // namespace ptxbind::detail
