// Makes and compiles a run's schedules in the background.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "batch/loaded_schedule.hpp"

namespace ptxbind::detail {

/// Shared between a plan and the thread that works for it.
class Optimization {
 public:
  static std::shared_ptr<Optimization> start(Context& context, opt::LaunchGraph graph,
                                             const BatchOptions& options);

  struct News {
    std::vector<LoadedSchedule> schedules;  ///< made since the last call, the likeliest winner first
    bool is_finished = false;
    std::string failure;
  };

  bool has_news() const { return has_news_.load(std::memory_order_acquire); }

  /// Whether the news has kernels that are not loaded.
  bool needs_loading();

  /// Loads those. Only for a caller that has passed the LoadGate.
  void load();

  /// The schedules whose kernels are loaded.
  News take_news();

  /// The work stops after the kernels that are being compiled.
  void cancel();

  /// Returns when the work is finished or cancelled, and no longer uses the context.
  void wait();

 private:
  enum class Phase : std::uint8_t { queued, running, over };

  struct Compiled {
    opt::Schedule schedule;
    std::shared_ptr<const opt::LaunchGraph> graph;
    std::map<const opt::RewrittenKernel*, std::shared_ptr<CompiledKernel>> kernels;

    bool needs_loading() const;
  };

  void run(Context& context, opt::LaunchGraph graph, const BatchOptions& options);
  void make_schedules(Context& context, opt::LaunchGraph graph, const BatchOptions& options);
  void end(std::string failure);
  bool should_stop() const { return cancelled_ || driver::is_off_limits(); }

  std::atomic<bool> has_news_{false};
  std::atomic<bool> cancelled_{false};
  std::mutex mutex_;  ///< guards the members below
  std::condition_variable ended_;
  Phase phase_ = Phase::queued;
  std::deque<Compiled> compiled_;
  std::vector<opt::Schedule> taken_;
  std::string failure_;
};

}  // namespace ptxbind::detail
