#include "opt/search.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "opt/groupings.hpp"
#include "opt/shuffle.hpp"

namespace ptxbind::opt {
namespace {

using Purpose = Round::Purpose;

constexpr std::size_t most_rounds_of_trials = 3;

// A cluster whose variants have not been explored is explored if it would win with this share of its time.
constexpr float hoped_for_share = 0.75F;

// A kernel that every rewrite slows by this factor is left as it is.
constexpr float clear_loss = 1.05F;

// Where all samples of a cluster were lost, any grouping without it is cheaper.
constexpr float unknown_microseconds = 1e7F;

/// Small calls that name different state were written to run side by side.
Strategy likeliest_strategy(const LaunchGraph& graph, const Gpu& gpu, const Allowed& allowed) {
  std::set<std::vector<std::uint64_t>> states;
  for (const Node& node : graph.nodes) {
    if (node.library_state) states.insert(*node.library_state);
  }
  Strategy strategy = strategies_to_time(allowed).front();
  strategy.in_parallel |= states.size() > 1 && !has_large_launch(graph, gpu);
  return strategy;
}

void add_if_new(std::vector<Schedule>& schedules, Schedule schedule) {
  if (std::ranges::none_of(schedules, [&](const Schedule& other) { return do_same_work(schedule, other); }))
    schedules.push_back(std::move(schedule));
}

}  // namespace

const Search::Option* Search::Contest::fastest() const {
  const Option* best = nullptr;
  for (const Option& option : options) {
    if (option.measurement &&
        (best == nullptr || option.measurement->microseconds < best->measurement->microseconds))
      best = &option;
  }
  return best;
}

std::vector<const Search::Option*> Search::Contest::to_refine() const {
  const Option* best = fastest();
  if (best == nullptr) return {};
  std::vector<const Option*> starts;
  if (best->cluster.kernel) starts.push_back(best);
  const auto least = std::ranges::find_if(
      options, [](const Option& option) { return option.cluster.kernel && option.measurement; });
  if (least != options.end() &&
      (starts.empty() || least->measurement->microseconds < clear_loss * best->measurement->microseconds))
    starts.push_back(&*least);
  return starts;
}

Search::Search(LaunchGraph graph, const Gpu& gpu, const Allowed& allowed, ForEach for_each)
    : scheduler_(std::move(graph), gpu), gpu_(gpu), allowed_(allowed), for_each_(std::move(for_each)) {
  allowed_.dependent_launch = allowed.dependent_launch && gpu.has_dependent_launch;
}

std::optional<Round> Search::next() {
  if (allowed_.shuffle_seed != 0 && std::exchange(stage_, Stage::over) != Stage::over)
    return Round{Purpose::use, {shuffled_schedule(scheduler_, allowed_, allowed_.shuffle_seed)}};
  switch (stage_) {
    case Stage::first_guess:
      stage_ = allowed_.timing ? Stage::first_trials : Stage::over;
      return Round{allowed_.timing && has_large_launch(*graph(), gpu_) ? Purpose::check : Purpose::use,
                   {scheduler_.schedule(allowed_.timing ? likeliest_strategy(*graph(), gpu_, allowed_)
                                                        : safest_strategy(allowed_))}};
    case Stage::first_trials:
      return first_trials();
    case Stage::best_so_far:
      stage_ = Stage::more_trials;
      return Round{Purpose::use, {best_schedule()}};
    case Stage::more_trials:
      return more_trials();
    case Stage::over:
      break;
  }
  return {};
}

Round Search::first_trials() {
  if (!has_large_launch(*graph(), gpu_)) return finalists();
  for (const Strategy& strategy : groupings_to_time(allowed_))
    add_if_new(groupings_, scheduler_.schedule(strategy));
  // The likeliest come first, in case there are too many to compile.
  Proposals proposals;
  for (const Schedule& grouping : groupings_) {
    for (const Cluster& cluster : grouping.clusters) {
      if (!cluster.is_large) continue;
      proposals.emplace_back(&cluster, cluster.variant);
      proposals.emplace_back(&cluster, Variant{});
    }
  }
  for (const Cluster& cluster : groupings_.front().clusters) {
    if (cluster.is_large) explore(cluster, proposals);
  }
  add_options(std::move(proposals));
  return trials();
}

Round Search::more_trials() {
  if (rounds_of_trials_ >= most_rounds_of_trials || !allowed_.bake) return finalists();
  Proposals proposals;
  for (const float hope : {1.0F, hoped_for_share}) {
    for (const Cluster* cluster : best_clusters(hope)) {
      if (!cluster->is_large) continue;
      const Contest& contest = contests_[cluster->chains];
      if (!contest.is_explored) {
        explore(*cluster, proposals);
        continue;
      }
      for (const Option* start : contest.to_refine()) {
        for (const Variant& variant : refinements(start->cluster.variant, *start->measurement))
          proposals.emplace_back(cluster, variant);
      }
    }
  }
  add_options(std::move(proposals));
  return trials();
}

void Search::explore(const Cluster& cluster, Proposals& proposals) {
  contests_[cluster.chains].is_explored = true;
  if (!allowed_.bake) return;
  for (const Variant& variant : variants_to_time()) proposals.emplace_back(&cluster, variant);
}

void Search::add_options(Proposals proposals) {
  std::erase_if(proposals, [&](const auto& proposal) {
    std::vector<Variant>& proposed = contests_[proposal.first->chains].proposed;
    if (std::ranges::count(proposed, proposal.second) > 0) return true;
    proposed.push_back(proposal.second);
    return false;
  });
  std::vector<std::optional<Cluster>> made(proposals.size());
  for_each_(made.size(),
            [&](std::size_t i) { made[i] = scheduler_.vary(*proposals[i].first, proposals[i].second); });
  for (std::optional<Cluster>& cluster : made) {
    if (!cluster) continue;
    Contest& contest = contests_[cluster->chains];
    const auto is_same = [&](const Option& other) { return is_same_launch(*cluster, other.cluster); };
    if (cluster->was_refused("coarsen") || std::ranges::any_of(contest.options, is_same)) continue;
    if (kernels_.size() < most_kernels_to_time) kernels_.insert(cluster->kernel.get());
    if (cluster->kernel && !kernels_.contains(cluster->kernel.get())) continue;
    if (const Option* fastest = contest.fastest())
      contest.options[fastest - contest.options.data()].state = Option::State::to_time;
    contest.options.push_back({*std::move(cluster)});
  }
}

/// Each trial has the next untimed variant of every cluster of a grouping, so all are tuned at once.
Round Search::trials() {
  Round round{Purpose::time_clusters};
  for (const Schedule& grouping : groupings_) {
    for (bool has_news = true; has_news;) {
      has_news = false;
      Schedule trial = grouping;
      for (Cluster& cluster : trial.clusters) {
        if (!cluster.is_large) continue;
        Contest& contest = contests_[cluster.chains];
        const auto option = std::ranges::find(contest.options, Option::State::to_time, &Option::state);
        if (option != contest.options.end()) {
          has_news = true;
          option->state = Option::State::in_trial;
          cluster = option->cluster;
        } else if (const Option* fastest = contest.fastest()) {
          cluster = fastest->cluster;
        }
      }
      if (!has_news) continue;
      connect(trial, *graph());
      round.schedules.push_back(std::move(trial));
    }
  }
  if (round.schedules.empty()) return finalists();
  ++rounds_of_trials_;
  stage_ = Stage::best_so_far;
  return round;
}

void Search::record(const Cluster& cluster, const Measurement& measurement) {
  const auto contest = contests_.find(cluster.chains);
  if (contest == contests_.end()) return;
  // Its neighbours decide what is in the cache, so only the grouping that asked for its time counts.
  for (Option& option : contest->second.options) {
    if (option.state != Option::State::in_trial || !is_same_launch(option.cluster, cluster)) continue;
    option.state = Option::State::timed;
    float& drift = contest->second.drift;
    if (!option.measurement) {
      option.measurement = {measurement.microseconds * drift, measurement.registers};
    } else if (measurement.microseconds > 0) {
      drift = option.measurement->microseconds / measurement.microseconds;
    }
  }
}

/// `hope` scales the time of each cluster that has not been explored.
std::vector<const Cluster*> Search::best_clusters(float hope) const {
  return cheapest_clusters(groupings_, [&](const Cluster& cluster) {
    if (!cluster.is_large) return small_cluster_microseconds;
    const Contest& contest = contests_.at(cluster.chains);
    const Option* fastest = contest.fastest();
    if (fastest == nullptr) return unknown_microseconds;
    return fastest->measurement->microseconds * (contest.is_explored ? 1 : hope);
  });
}

Schedule Search::best_schedule() const {
  Schedule schedule{.strategy = groupings_.front().strategy, .is_chosen_by_cluster = true};
  for (const Cluster* cluster : best_clusters(1)) {
    const Contest* contest = cluster->is_large ? &contests_.at(cluster->chains) : nullptr;
    const Option* fastest = contest != nullptr ? contest->fastest() : nullptr;
    Cluster& chosen = schedule.clusters.emplace_back(fastest != nullptr ? fastest->cluster : *cluster);
    if (fastest == nullptr) continue;
    std::multimap<float, std::string> times;
    for (const Option& option : contest->options) {
      if (option.measurement)
        times.emplace(option.measurement->microseconds,
                      to_string(option.cluster.kernel ? option.cluster.variant : Variant{}));
    }
    std::string text;
    for (const auto& [time, name] : times) text += fmt::format("; {:.1f} us {}", time, name);
    chosen.remarks.push_back({.kind = Remark::Kind::timed, .detail = text.substr(2)});
  }
  connect(schedule, *graph());
  return schedule;
}

bool Search::is_worth_varying(const Cluster& cluster) const {
  if (!cluster.is_large) return false;
  const Contest& contest = contests_.at(cluster.chains);
  bool has_rewrites = false;
  for (const Option& option : contest.options) {
    if (!option.cluster.kernel || !option.measurement) continue;
    if (option.measurement->microseconds < clear_loss * contest.fastest()->measurement->microseconds)
      return true;
    has_rewrites = true;
  }
  return !has_rewrites;
}

/// Gives the large clusters dependent launch too, which their own times cannot judge.
Schedule Search::with_signals(Schedule schedule, ir::Signal signal) {
  schedule.strategy.signal = signal;
  for_each_(schedule.clusters.size(), [&](std::size_t i) {
    Cluster& cluster = schedule.clusters[i];
    if (!is_worth_varying(cluster)) return;
    Variant variant = cluster.variant;
    variant.signal = signal;
    if (std::optional<Cluster> varied = scheduler_.vary(cluster, variant)) cluster = *std::move(varied);
  });
  connect(schedule, *graph());
  return schedule;
}

/// For the small clusters among large ones, which are not timed by themselves.
Schedule Search::with_smaller_blocks(Schedule schedule) {
  schedule.strategy.splits_blocks = true;
  for_each_(schedule.clusters.size(), [&](std::size_t i) {
    Cluster& cluster = schedule.clusters[i];
    if (cluster.is_large) return;
    if (std::optional<Cluster> varied =
            scheduler_.vary(cluster, scheduler_.with_smaller_blocks(cluster, cluster.variant)))
      cluster = *std::move(varied);
  });
  connect(schedule, *graph());
  return schedule;
}

/// Runs every other large cluster backwards, which their own times cannot judge either.
Schedule Search::back_and_forth(Schedule schedule, bool starts_reversed) {
  std::vector<std::optional<Cluster>> reversed(schedule.clusters.size());
  for_each_(reversed.size(), [&](std::size_t i) {
    Variant variant = schedule.clusters[i].variant;
    variant.bakes = variant.reverses = true;
    if (is_worth_varying(schedule.clusters[i])) reversed[i] = scheduler_.vary(schedule.clusters[i], variant);
  });
  bool is_next_reversed = starts_reversed;
  for (std::size_t i = 0; i < reversed.size(); ++i) {
    if (!schedule.clusters[i].is_large) continue;
    const bool reverses =
        is_next_reversed && reversed[i] && reversed[i]->kernel && !reversed[i]->was_refused("reverse");
    if (reverses) schedule.clusters[i] = *std::move(reversed[i]);
    is_next_reversed = !reverses;
  }
  connect(schedule, *graph());
  return schedule;
}

Round Search::finalists() {
  stage_ = Stage::over;
  Round round{Purpose::choose};
  if (groupings_.empty()) {
    for (const Strategy& strategy : strategies_to_time(allowed_))
      add_if_new(round.schedules, scheduler_.schedule(strategy));
    return round;
  }
  Schedule best = best_schedule();
  best.strategy.signal.reset();
  round.schedules = {best};
  if (allowed_.dependent_launch && best.clusters.size() > 1) {
    for (const ir::Signal signal : {ir::Signal::at_exit, ir::Signal::early})
      add_if_new(round.schedules, with_signals(best, signal));
  }
  if (allowed_.bake) {
    add_if_new(round.schedules, with_smaller_blocks(best));
    for (const bool starts_reversed : {false, true})
      add_if_new(round.schedules, back_and_forth(best, starts_reversed));
  }
  best.strategy.in_parallel = true;
  connect(best, *graph());
  add_if_new(round.schedules, std::move(best));
  add_if_new(round.schedules, scheduler_.schedule(strategies_to_time(allowed_).front()));
  return round;
}

}  // namespace ptxbind::opt
