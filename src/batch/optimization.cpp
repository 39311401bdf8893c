#include "batch/optimization.hpp"

#include <algorithm>
#include <set>

#include "batch/dump.hpp"
#include "dispatch/background.hpp"
#include "opt/scheduler.hpp"

namespace ptxbind::detail {
namespace {

opt::Gpu gpu_of(const Context& context) {
  constexpr int first_sm_with_dependent_launch = 90;
  return {context.device().multiprocessors,
          context.device().sm >= first_sm_with_dependent_launch && driver::api().cuGraphAddDependencies};
}

std::vector<opt::Strategy> strategies_for(const BatchOptions& options, const opt::Gpu& gpu) {
  const opt::Allowed allowed{options.merge, options.fuse, options.bake,
                             options.dependent_launch && gpu.has_dependent_launch};
  return options.tune ? opt::strategies_to_time(allowed) : std::vector{opt::safest_strategy(allowed)};
}

}  // namespace

bool Optimization::Compiled::needs_loading() const {
  return std::ranges::any_of(kernels, [](const auto& entry) { return entry.second->needs_loading(); });
}

std::shared_ptr<Optimization> Optimization::start(Context& context, opt::LaunchGraph graph,
                                                  const BatchOptions& options) {
  auto optimization = std::make_shared<Optimization>();
  // Ends the wait even if the job is dropped.
  const std::shared_ptr<void> ending(nullptr, [optimization](void* /*none*/) { optimization->end({}); });
  run_in_background(context, [optimization, ending, &context, graph = std::move(graph), options]() mutable {
    optimization->run(context, std::move(graph), options);
  });
  return optimization;
}

void Optimization::run(Context& context, opt::LaunchGraph graph, const BatchOptions& options) {
  {
    const std::lock_guard lock(mutex_);
    if (phase_ != Phase::queued) return;
    phase_ = Phase::running;
  }
  try {
    make_schedules(context, std::move(graph), options);
  } catch (const std::exception& error) {
    end(error.what());
  }
}

void Optimization::make_schedules(Context& context, opt::LaunchGraph graph, const BatchOptions& options) {
  opt::Scheduler scheduler(std::move(graph), gpu_of(context));
  const std::vector<opt::Strategy> strategies = strategies_for(options, gpu_of(context));
  std::set<const opt::RewrittenKernel*> seen;
  // The likeliest winner is ready first, and the others then compile side by side.
  for (const auto wave : {std::span(strategies).first(1), std::span(strategies).subspan(1)}) {
    std::vector<Compiled> made;
    std::vector<std::shared_ptr<CompiledKernel>> to_compile;
    for (const opt::Strategy& strategy : wave) {
      if (should_stop()) return;
      Compiled& next = made.emplace_back(Compiled{scheduler.schedule(strategy), scheduler.graph(), {}});
      for (const opt::Cluster& cluster : next.schedule.clusters) {
        if (!cluster.kernel) continue;
        const auto& kernel = next.kernels[cluster.kernel.get()] = find_kernel(context, cluster.kernel);
        if (std::ranges::count(to_compile, kernel) == 0) to_compile.push_back(kernel);
        if (seen.insert(cluster.kernel.get()).second) dump_if_asked(*cluster.kernel, cluster.title);
      }
    }
    for_each_in_parallel(context, to_compile.size(), [&](std::size_t i) {
      if (!should_stop()) to_compile[i]->compile();
    });
    if (should_stop()) return;
    const std::lock_guard lock(mutex_);
    std::ranges::move(made, std::back_inserter(compiled_));
    has_news_ = true;
  }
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
  return !cancelled_ && std::ranges::any_of(compiled_, &Compiled::needs_loading);
}

void Optimization::load() {
  const std::lock_guard lock(mutex_);
  if (cancelled_) return;
  for (const Compiled& each : compiled_) {
    for (const auto& entry : each.kernels) entry.second->load();
  }
}

Optimization::News Optimization::take_news() {
  const std::lock_guard lock(mutex_);
  News news;
  while (!compiled_.empty() && !compiled_.front().needs_loading()) {
    Compiled next = std::move(compiled_.front());
    compiled_.pop_front();
    opt::settle(next.schedule, *next.graph, [&](const opt::Cluster& cluster) {
      return next.kernels.at(cluster.kernel.get())->prepare_for(next.graph->nodes[cluster.first()]);
    });
    if (std::ranges::any_of(taken_,
                            [&](const opt::Schedule& other) { return do_same_work(next.schedule, other); }))
      continue;
    taken_.push_back(next.schedule);
    LoadedSchedule& loaded = news.schedules.emplace_back(
        LoadedSchedule{next.schedule, to_string(next.schedule.strategy), next.graph});
    for (const opt::Cluster& cluster : loaded.clusters)
      loaded.kernels.push_back(next.kernels[cluster.kernel.get()]);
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
