#include "batch/plan.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "batch/rewritten.hpp"
#include "dispatch/load_gate.hpp"

namespace ptxbind::detail {
namespace {

// Enough to see which integers are counters, and to spare the compiler a sequence that comes only twice.
constexpr std::size_t replays_before_optimizing = 3;

// Each fallback costs a round of compiling. After this many, nothing is taken for constant.
constexpr std::size_t most_fallbacks = 6;

// Timing is noisy, so a later candidate must win by this much.
constexpr float winning_margin = 0.99F;

}  // namespace

Plan::Plan(Workshop& workshop, const Run& run, bool grids_vary)
    : workshop_(workshop),
      grids_vary_(grids_vary),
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
  ++workshop_.counts.fallbacks;
  if (++fallbacks_ >= most_fallbacks) steadiness_.distrust_everything();
}

void Plan::advance(const Run& run, const Pattern& pattern) {
  if (!is_started_ && --replays_until_start_ == 0) {
    is_started_ = true;
    Context& context = workshop_.stream.context();
    Outline outline = outline_of(run, pattern, steadiness_, workshop_.options.bake);
    outline.grids_vary = grids_vary_;
    outline.slices_move = slices_move_;
    optimization_ = Optimization::start(context, std::move(outline), workshop_.options);
    std::erase_if(workshop_.optimizations, [](const auto& earlier) { return earlier.use_count() == 1; });
    workshop_.optimizations.push_back(optimization_);
  } else if (optimization_ && optimization_->has_news()) {
    if (const StreamState& stream = workshop_.stream;
        optimization_->needs_loading() && LoadGate::of(stream.context()).try_pass(stream)) {
      optimization_->load();
      Rewritten::trim(stream.context());
    }
    Optimization::News news = optimization_->take_news();
    for (Schedule& schedule : news.schedules)
      optimized_.push_back(std::make_unique<Replay>(std::move(schedule)));
    if (!news.failure.empty()) findings_.push_back("optimising failed: " + news.failure);
    if (news.is_finished) optimization_ = nullptr;
    if (news.is_finished && workshop_.options.tune && !optimized_.empty())
      tuner_.emplace(optimized_.size() + 1);
  } else if (tuner_) {
    if (const auto times = tuner_->results()) keep_winner(*times);
  }
}

/// The last candidate is the run as noted.
void Plan::keep_winner(const std::vector<float>& times) {
  std::size_t winner = 0;
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (times[i] < times[winner] * winning_margin) winner = i;
    const Schedule& schedule = i < optimized_.size() ? optimized_[i]->schedule() : as_noted_.schedule();
    findings_.push_back(
        fmt::format("timed at {:.1f} us: {} ({} steps)", times[i], schedule.name, schedule.steps.size()));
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
  if (!choose().schedule().guards_hold(run)) {
    slices_move_ = true;
    fall_back();
  }
  last_ = &choose();
  const StreamState& stream = workshop_.stream;
  const bool is_timed = tuner_ && tuner_->next();
  if (is_timed) tuner_->begin(stream);
  if (!last_->launch(run, stream, workshop_.calls)) return false;
  if (is_timed) tuner_->end(stream);
  ++workshop_.counts.replays;
  workshop_.counts.rewritten_replays += last_->is_rewritten() ? 1 : 0;
  workshop_.counts.launches_run += last_->schedule().steps.size();
  return true;
}

std::vector<std::string> Plan::remarks() const {
  std::vector<std::string> remarks = findings_;
  if (!is_started_) remarks.emplace_back("not yet replayed often enough to be optimised");
  if (optimization_) {
    remarks.emplace_back(
        optimization_->needs_loading()
            ? "rewritten kernels will be loaded once every stream's running kernels have ended"
            : "rewritten kernels are being compiled");
  }
  if (tuner_) remarks.emplace_back("the alternatives are being timed");
  if (fallbacks_ > 0)
    remarks.push_back(fmt::format("fell back {} times, as a baked value or fused range changed", fallbacks_));
  return remarks;
}

}  // namespace ptxbind::detail
