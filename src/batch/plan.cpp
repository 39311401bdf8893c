#include "batch/plan.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "batch/verify.hpp"

namespace ptxbind::detail {
namespace {

// Enough to see which integers are counters, and to spare the compiler a sequence that comes only twice.
constexpr std::size_t replays_before_optimizing = 3;

// Each fallback costs a round of compiling. After this many, nothing is taken for constant.
constexpr std::size_t most_fallbacks = 6;

}  // namespace

Plan::Plan(PlanEnvironment& environment, const Run& run, const Pattern& pattern, Shapes shapes)
    : environment_(environment),
      assumptions_{.bakes = environment.options.bake},
      steadiness_(run.words()),
      shape_steadiness_(pattern.shapes()),
      shapes_(shapes),
      as_noted_(std::make_shared<Replay>(schedule_as_noted(run))),
      replays_until_start_(replays_before_optimizing) {}

void Plan::fall_back(const char* cause) {
  latest_fallback_ = fmt::format("at replay {}, as {}", replays_ + 1, cause);
  search_.reset();
  last_ = as_noted_;
  findings_.clear();
  steadiness_.rely_on_nothing();
  shape_steadiness_.rely_on_nothing();
  replays_until_start_ = replays_before_optimizing;
  ++environment_.counts.fallbacks;
  if (++fallbacks_ < most_fallbacks) return;
  steadiness_.distrust_everything();
  if (shapes_ == Shapes::varying) shape_steadiness_.distrust_everything();
}

void Plan::advance(const Run& run, const Pattern& pattern) {
  if (search_) return search_->advance();
  if (replays_until_start_ == 0 || --replays_until_start_ > 0) return;
  std::vector<bool> steady_calls = find_steady_calls(run, steadiness_);
  search_.emplace(
      environment_, as_noted_,
      describe_run(run, environment_.stream, pattern, assumptions_, steadiness_, shape_steadiness_),
      std::move(steady_calls));
}

void Plan::observe(const Run& run, const Pattern& pattern) {
  const bool shapes_hold = shapes_ == Shapes::fixed || shape_steadiness_.observe(pattern.shapes());
  if (!steadiness_.observe(run.words())) {
    fall_back("a baked value or a call's buffers or values changed");
  } else if (!shapes_hold) {
    fall_back("a shape changed");
  }
  try {
    advance(run, pattern);
  } catch (const std::exception& error) {
    findings_.push_back(fmt::format("optimising failed: {}", error.what()));
  }
}

bool Plan::is_ready_for(const Run& run, const Pattern& pattern) {
  if (search_ && search_->has_begun_to_run()) return true;
  observe(run, pattern);
  return false;
}

bool Plan::launch(Run& run, const Pattern& pattern) {
  observe(run, pattern);
  if (!choose()->guards_hold(run)) {
    assumptions_.slices_move = true;
    fall_back("two slices came to overlap");
  }
  if (!environment_.shadowing.lend(choose()->shadowed(), run)) {
    assumptions_.has_shadows = false;
    fall_back("a buffer could not have a shadow");
  }
  last_ = choose();
  const StreamState& stream = environment_.stream;
  if (last_ != as_noted_ && is_verifying() && !last_->is_verified) [[unlikely]] {
    findings_.push_back(launch_and_verify(last_->schedule(), run, stream, environment_.calls));
    last_->is_verified = true;
  } else if (!(search_ ? search_->launch(run) : last_->launch(run, stream, environment_.calls))) {
    return false;
  }
  ++replays_;
  environment_.counts.replays += run.steps();
  environment_.counts.rewritten_replays += last_->is_rewritten() ? run.steps() : 0;
  environment_.counts.launches_run += last_->schedule().clusters.size();
  return true;
}

std::span<const ScheduleSearch::Refused> Plan::refusals() const {
  if (!search_) return {};
  return search_->refusals();
}

std::vector<std::string> Plan::progress() const {
  std::vector<std::string> lines = findings_;
  if (search_) {
    std::ranges::move(search_->progress(), std::back_inserter(lines));
  } else {
    lines.emplace_back("not yet replayed often enough to be optimised");
  }
  if (fallbacks_ > 0)
    lines.push_back(fmt::format("fell back {} times, last {}", fallbacks_, latest_fallback_));
  return lines;
}

}  // namespace ptxbind::detail
