#include "batch/optimizer.hpp"

#include <algorithm>
#include <set>

#include "batch/drafting.hpp"
#include "batch/rewritten.hpp"
#include "dispatch/background.hpp"

namespace ptxbind::detail {
namespace {

using Kernels = std::set<std::shared_ptr<Rewritten>>;

constexpr int first_sm_with_dependent_launch = 90;
constexpr std::size_t most_kernels_in_a_schedule = 64;

/// Replaces rewritten steps by their notes wherever `refusal` gives a reason.
template <class Refusal>
void undo_rewrites(Schedule& schedule, const Outline& outline, const Refusal& refusal) {
  std::vector<Step> steps;
  for (Step& step : schedule.steps) {
    const std::string reason = step.code ? refusal(step) : "";
    if (reason.empty()) {
      steps.push_back(std::move(step));
      continue;
    }
    for (const std::uint32_t task : step.notes) {
      steps.emplace_back(plain_step(outline, task)).remarks.push_back("not rewritten: " + reason);
    }
  }
  schedule.steps = std::move(steps);
}

Schedule draft_schedule(Context& context, const Outline& outline, Recipe recipe, Fusables& fusables) {
  const std::vector<Group> groups = group_tasks(outline, recipe, fusables);
  if (groups.size() == 1)
    recipe = {recipe.merge, recipe.fuse, recipe.bake};  // One step has nothing to overlap with.
  Schedule schedule{to_string(recipe), {}, {}};
  for (const Group& group : groups) {
    schedule.guards.insert(schedule.guards.end(), group.guards.begin(), group.guards.end());
    for (Draft& made : draft(outline, group, recipe)) {
      if (!made.ptx.empty())
        made.step.code = Rewritten::find(context, std::move(made.ptx), std::move(made.symbol));
      schedule.steps.push_back(std::move(made.step));
    }
  }
  Kernels distinct;
  undo_rewrites(schedule, outline, [&](const Step& step) -> std::string {
    if (distinct.size() < most_kernels_in_a_schedule) distinct.insert(step.code);
    return distinct.contains(step.code) ? "" : "the plan has reached its limit of rewritten kernels";
  });
  return schedule;
}

/// Gives each step the fewest predecessors that keep its tasks' order.
void connect(Schedule& schedule, const Outline& outline, bool in_parallel) {
  std::vector<std::uint32_t> step_of(outline.tasks.size());
  std::vector<std::vector<bool>> ancestors;
  for (std::uint32_t i = 0; i < schedule.steps.size(); ++i) {
    Step& step = schedule.steps[i];
    std::set<std::uint32_t, std::greater<>> needed;
    if (!in_parallel && i > 0) needed.insert(i - 1);
    for (const std::uint32_t task : step.notes) step_of[task] = i;
    for (const std::uint32_t task : step.notes) {
      for (const std::uint32_t earlier : outline.tasks[task].after) needed.insert(step_of[earlier]);
    }
    needed.erase(i);
    std::vector<bool> reached(schedule.steps.size());
    for (const std::uint32_t earlier : needed) {
      if (reached[earlier]) continue;
      step.after.push_back(earlier);
      for (std::uint32_t j = 0; j <= earlier; ++j)
        reached[j] = reached[j] || j == earlier || ancestors[earlier][j];
    }
    ancestors.push_back(std::move(reached));
  }
}

bool has_unloaded_kernel(const Schedule& schedule) {
  return std::ranges::any_of(schedule.steps,
                             [](const Step& step) { return step.code && step.code->needs_loading(); });
}

bool same_work(const Schedule& first, const Schedule& second) {
  return std::ranges::equal(first.steps, second.steps, [](const Step& one, const Step& other) {
    return one.notes == other.notes && one.after == other.after && one.code == other.code;
  });
}

}  // namespace

std::shared_ptr<Optimization> Optimization::start(Context& context, Outline outline,
                                                  const BatchOptions& options) {
  auto optimization = std::make_shared<Optimization>();
  // Ends the wait even if the job is dropped.
  const std::shared_ptr<void> ending(nullptr, [optimization](void* /*none*/) { optimization->end({}); });
  optimization->outline_ = std::move(outline);
  run_in_background(context,
                    [optimization, ending, &context, options] { optimization->run(context, options); });
  return optimization;
}

void Optimization::run(Context& context, const BatchOptions& options) {
  {
    const std::lock_guard lock(mutex_);
    if (phase_ != Phase::queued) return;
    phase_ = Phase::running;
  }
  try {
    make_schedules(context, options);
  } catch (const std::exception& error) {
    end(error.what());
  }
}

void Optimization::make_schedules(Context& context, const BatchOptions& options) {
  analyse(outline_);
  Fusables fusables(outline_);
  const bool has_dependent_launch =
      context.device().sm >= first_sm_with_dependent_launch && driver::api().cuGraphAddDependencies;
  const std::vector<Recipe> recipes = recipes_for(options, has_dependent_launch);
  // The likeliest winner is ready first, and the others then compile side by side.
  for (const std::span<const Recipe> wave : {std::span(recipes).first(1), std::span(recipes).subspan(1)}) {
    std::vector<Compiled> drafts;
    Kernels distinct;
    for (const Recipe& recipe : wave) {
      if (should_stop()) return;
      drafts.push_back({draft_schedule(context, outline_, recipe, fusables), recipe.in_parallel});
      for (const Step& step : drafts.back().schedule.steps) distinct.insert(step.code);
    }
    distinct.erase(nullptr);
    const std::vector kernels(distinct.begin(), distinct.end());
    for_each_in_parallel(context, kernels.size(), [&](std::size_t i) {
      if (!should_stop()) kernels[i]->compile();
    });
    if (should_stop()) return;
    publish(std::move(drafts));
  }
}

void Optimization::publish(std::vector<Compiled> wave) {
  const std::lock_guard lock(mutex_);
  std::ranges::move(wave, std::back_inserter(compiled_));
  has_news_ = true;
}

void Optimization::end(std::string failure) {
  const std::lock_guard lock(mutex_);
  if (phase_ == Phase::over) return;
  phase_ = Phase::over;
  failure_ = std::move(failure);
  has_news_ = true;
  ended_.notify_all();
}

bool Optimization::needs_loading() {
  const std::lock_guard lock(mutex_);
  return !cancelled_ && std::ranges::any_of(compiled_, [](const Compiled& each) {
    return has_unloaded_kernel(each.schedule);
  });
}

void Optimization::load() {
  const std::lock_guard lock(mutex_);
  for (const Compiled& each : compiled_) {
    for (const Step& step : each.schedule.steps) {
      if (step.code && !cancelled_) step.code->load();
    }
  }
}

Optimization::News Optimization::take_news() {
  const std::lock_guard lock(mutex_);
  News news;
  while (!compiled_.empty() && !has_unloaded_kernel(compiled_.front().schedule)) {
    auto [schedule, in_parallel] = std::move(compiled_.front());
    compiled_.erase(compiled_.begin());
    undo_rewrites(schedule, outline_, [&](const Step& step) {
      return step.code->refusal(outline_.tasks[step.notes.front()].shape);
    });
    connect(schedule, outline_, in_parallel);
    if (std::ranges::any_of(taken_, std::bind_front(same_work, std::cref(schedule)))) continue;
    news.schedules.push_back(taken_.emplace_back(std::move(schedule)));
  }
  has_news_ = !compiled_.empty();
  news.is_finished = phase_ == Phase::over && compiled_.empty();
  if (news.is_finished) news.failure = failure_;
  return news;
}

void Optimization::cancel() {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
  if (phase_ == Phase::queued) phase_ = Phase::over;
  ended_.notify_all();
}

void Optimization::wait() {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [this] { return phase_ == Phase::over || driver::is_off_limits(); });
}

}  // namespace ptxbind::detail
