#include "batch/optimization.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/settings.hpp"
#include "batch/dump.hpp"
#include "dispatch/background.hpp"

namespace ptxbind::detail {

using Purpose = opt::Round::Purpose;

namespace {

std::uint64_t shuffle_seed() {
  return is_turned_on("PTXBIND_SHUFFLE") ? stable_hash(setting("PTXBIND_SHUFFLE")) : 0;
}

}  // namespace

opt::Gpu gpu_of(const Context& context) {
  constexpr int first_sm_with_dependent_launch = 90;
  return {context.device().multiprocessors,
          context.device().sm >= first_sm_with_dependent_launch && driver::api().cuGraphAddDependencies};
}

std::size_t Optimization::Compiled::kernels_to_load() const {
  return std::ranges::count_if(kernels, [](const auto& entry) { return entry.second->needs_loading(); });
}

void Optimization::Compiled::load() const {
  for (const auto& entry : kernels) entry.second->load();
}

void Optimization::start(opt::LaunchGraph graph, const BatchOptions& options,
                         std::chrono::steady_clock::time_point time) {
  const opt::Allowed allowed{options.merge, options.fuse,  options.bake, options.dependent_launch,
                             options.tune,  shuffle_seed()};
  queue([this, graph = std::move(graph), allowed, time]() mutable {
    {
      std::unique_lock lock(mutex_);
      paused_.wait_until(lock, time, [this] { return is_awaited_ || cancelled_; });
    }
    if (should_stop()) return;
    search_.emplace(std::move(graph), gpu_of(context_), allowed, [this](std::size_t count, const auto& job) {
      for_each_in_parallel(context_, count, [&](std::size_t i) {
        if (!should_stop()) job(i);
      });
    });
  });
}

void Optimization::resume(Measurements measurements) {
  queue([this, measurements = std::move(measurements)] {
    for (const auto& [cluster, measurement] : measurements) search_->record(cluster, measurement);
  });
}

void Optimization::queue(std::function<void()> preparation) {
  {
    const std::lock_guard lock(mutex_);
    if (phase_ != Phase::idle) return;
    phase_ = Phase::queued;
  }
  // A job that is dropped must end the wait too.
  struct Job {
    std::shared_ptr<Optimization> owner;
    bool has_run = false;
    ~Job() {
      if (!has_run) owner->end({});
    }
  };
  const auto job = std::make_shared<Job>();
  job->owner = shared_from_this();
  run_in_background(context_, [this, job, preparation = std::move(preparation)] {
    {
      const std::lock_guard lock(mutex_);
      if (phase_ != Phase::queued) return;
      phase_ = Phase::running;
    }
    job->has_run = true;
    try {
      preparation();
      make_rounds();
    } catch (const std::exception& error) {
      end(error.what());
    }
  });
}

void Optimization::make_rounds() {
  while (!should_stop()) {
    std::optional<opt::Round> round = search_->next();
    if (!round) break;
    Compiled next{*std::move(round), search_->graph()};
    std::vector<std::shared_ptr<CompiledKernel>> to_compile;
    for (const opt::Schedule& schedule : next.round.schedules) {
      for (const opt::Cluster& cluster : schedule.clusters) {
        if (!cluster.kernel || next.kernels.contains(cluster.kernel.get())) continue;
        to_compile.push_back(next.kernels[cluster.kernel.get()] = find_kernel(context_, cluster.kernel));
        dump_if_asked(*cluster.kernel, cluster.title);
      }
    }
    for_each_in_parallel(context_, to_compile.size(), [&](std::size_t i) {
      if (!should_stop()) to_compile[i]->compile();
    });
    if (should_stop()) break;
    const std::lock_guard lock(mutex_);
    has_news_ = true;
    if (compiled_.emplace_back(std::move(next)).round.purpose != Purpose::time_clusters) continue;
    phase_ = Phase::idle;
    return paused_.notify_all();
  }
  search_.reset();
  end({});
}

void Optimization::end(std::string failure) {
  const std::lock_guard lock(mutex_);
  if (phase_ == Phase::over) return;
  phase_ = Phase::over;
  failure_ = std::move(failure);
  has_news_ = true;
  paused_.notify_all();
}

std::size_t Optimization::kernels_to_load() {
  const std::lock_guard lock(mutex_);
  return compiled_.empty() ? 0 : compiled_.front().kernels_to_load();
}

void Optimization::load_next_round() {
  const std::lock_guard lock(mutex_);
  if (!compiled_.empty()) compiled_.front().load();
}

bool Optimization::needs_loading() {
  const std::lock_guard lock(mutex_);
  return !cancelled_ && std::ranges::any_of(compiled_, &Compiled::kernels_to_load);
}

void Optimization::load() {
  const std::lock_guard lock(mutex_);
  if (!cancelled_) std::ranges::for_each(compiled_, &Compiled::load);
}

std::optional<Optimization::Round> Optimization::take_round() {
  const std::lock_guard lock(mutex_);
  if (compiled_.empty() || compiled_.front().kernels_to_load() > 0) return {};
  Compiled next = std::move(compiled_.front());
  compiled_.pop_front();
  has_news_ = !compiled_.empty() || phase_ == Phase::over;
  Round round{next.round.purpose};
  for (opt::Schedule& schedule : next.round.schedules) {
    opt::settle(schedule, *next.graph, [&](const opt::Cluster& cluster) {
      const opt::Node& first = next.graph->nodes[cluster.first()];
      return next.kernels.at(cluster.kernel.get())
          ->prepare_for(cluster.shape.value_or(first.shape).block,
                        next.graph->nodes[cluster.last()].shared_bytes);
    });
    LoadedSchedule& loaded =
        round.schedules.emplace_back(LoadedSchedule{schedule, name_of(schedule), next.graph});
    for (const opt::Cluster& cluster : loaded.clusters)
      loaded.kernels.push_back(next.kernels[cluster.kernel.get()]);
  }
  return round;
}

std::optional<std::string> Optimization::ending() {
  const std::lock_guard lock(mutex_);
  return phase_ == Phase::over && compiled_.empty() ? std::optional(failure_) : std::nullopt;
}

void Optimization::cancel() {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
  if (phase_ != Phase::running) phase_ = Phase::over;
  paused_.notify_all();
}

void Optimization::wait() {
  std::unique_lock lock(mutex_);
  is_awaited_ = true;
  paused_.notify_all();
  paused_.wait(lock,
               [this] { return phase_ == Phase::idle || phase_ == Phase::over || driver::is_off_limits(); });
}

}  // namespace ptxbind::detail
