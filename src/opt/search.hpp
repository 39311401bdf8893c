// Decides what a batch compiles and times next, from what it has timed so far.
//
// A small cluster's time is mostly the latency of its launch, which overlaps its neighbours'. So small
// clusters are only compared as whole schedules. Each large cluster gets the variant that is fastest by
// itself, and each stretch of the graph gets the grouping whose clusters take least in sum.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "opt/scheduler.hpp"

namespace ptxbind::opt {

/// Schedules to compile.
struct Round {
  enum class Purpose : std::uint8_t {
    use,            ///< the one schedule is the best so far
    check,          ///< the one schedule is a guess: use it unless it is slower than the run as noted
    time_clusters,  ///< time the large clusters, and `record` them before the next round
    choose,         ///< time each as a whole, and keep the fastest. This round is the last
  };
  Purpose purpose = Purpose::use;
  std::vector<Schedule> schedules{};
};

class Search {
 public:
  /// Calls a function with each number below a count, perhaps on several threads.
  using ForEach = std::function<void(std::size_t, const std::function<void(std::size_t)>&)>;

  Search(LaunchGraph graph, const Gpu& gpu, const Allowed& allowed, ForEach for_each);

  const std::shared_ptr<const LaunchGraph>& graph() const { return scheduler_.graph(); }

  /// Empty once the search is over.
  std::optional<Round> next();

  void record(const Cluster& cluster, const Measurement& measurement);

 private:
  enum class Stage : std::uint8_t { first_guess, first_trials, best_so_far, more_trials, over };

  struct Option {
    enum class State : std::uint8_t { to_time, in_trial, timed };

    Cluster cluster;
    State state = State::to_time;
    std::optional<Measurement> measurement{};
  };

  /// The variants of one large cluster.
  struct Contest {
    std::vector<Option> options{};
    std::vector<Variant> proposed{};
    bool is_explored = false;

    /// The program's work may change from one round to the next, so each round times the fastest again. This
    /// is its first time over its latest.
    float drift = 1;

    const Option* fastest() const;

    /// The fastest, unless that is the plain kernel. Then, or if it comes close, also the least rewritten,
    /// which may lack only a register cap.
    std::vector<const Option*> to_refine() const;
  };

  using Proposals = std::vector<std::pair<const Cluster*, Variant>>;

  Round first_trials();
  Round more_trials();
  void explore(const Cluster& cluster, Proposals& proposals);
  void add_options(Proposals proposals);
  Round trials();
  std::vector<const Cluster*> best_clusters(float hope) const;
  Schedule best_schedule() const;
  Round finalists();
  bool is_worth_varying(const Cluster& cluster) const;
  Schedule with_signals(Schedule schedule, ir::Signal signal);
  Schedule with_smaller_blocks(Schedule schedule);
  Schedule back_and_forth(Schedule schedule, bool starts_reversed);

  Scheduler scheduler_;
  Gpu gpu_;
  Allowed allowed_;
  ForEach for_each_;
  Stage stage_ = Stage::first_guess;
  std::size_t rounds_of_trials_ = 0;
  std::vector<Schedule> groupings_;
  std::map<Scheduler::Chains, Contest> contests_;
  std::set<const RewrittenKernel*> kernels_;  ///< of all contests
};

}  // namespace ptxbind::opt
