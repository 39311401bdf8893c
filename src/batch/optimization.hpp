// Makes and compiles a run's schedules in the background, a round at a time.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "batch/loaded_schedule.hpp"
#include "opt/search.hpp"

namespace ptxbind::detail {

opt::Gpu gpu_of(const Context& context);

/// Shared between a plan and the thread that works for it.
class Optimization : public std::enable_shared_from_this<Optimization> {
 public:
  explicit Optimization(Context& context) : context_(context) {}

  /// The work goes on until a round needs times. It begins at that time, or once it is waited for.
  void start(opt::LaunchGraph graph, const BatchOptions& options, std::chrono::steady_clock::time_point time);

  using Measurements = std::vector<std::pair<opt::Cluster, opt::Measurement>>;

  /// Goes on after a round whose clusters were to be timed.
  void resume(Measurements measurements);

  struct Round {
    opt::Round::Purpose purpose;
    std::vector<LoadedSchedule> schedules{};  ///< the likeliest winner first
  };

  /// Whether there is a round to take, or the work is over.
  bool has_news() const { return has_news_.load(std::memory_order_acquire); }

  /// How many kernels are not loaded, in the next round.
  std::size_t kernels_to_load();

  /// Loads those. Only for a caller that has passed the LoadGate.
  void load_next_round();

  bool needs_loading();

  /// Likewise, for every round that has been compiled.
  void load();

  /// The next round, if its kernels are loaded.
  std::optional<Round> take_round();

  /// Once all rounds have been taken: why there were no more, or else an empty text.
  std::optional<std::string> ending();

  /// The work stops after the kernels that are being compiled.
  void cancel();

  /// Returns when the work is finished, cancelled or in need of times, and no longer uses the context.
  void wait();

 private:
  enum class Phase : std::uint8_t { idle, queued, running, over };

  struct Compiled {
    opt::Round round;
    std::shared_ptr<const opt::LaunchGraph> graph;
    std::map<const opt::RewrittenKernel*, std::shared_ptr<CompiledKernel>> kernels{};

    std::size_t kernels_to_load() const;
    void load() const;
  };

  void queue(std::function<void()> preparation);
  void make_rounds();
  void end(std::string failure);
  bool should_stop() const { return cancelled_ || driver::is_off_limits(); }

  Context& context_;
  std::optional<opt::Search> search_;  ///< only the running job uses it
  std::atomic<bool> has_news_{false};
  std::atomic<bool> cancelled_{false};
  std::mutex mutex_;  ///< guards the members below
  std::condition_variable paused_;
  Phase phase_ = Phase::idle;
  bool is_awaited_ = false;
  std::deque<Compiled> compiled_;
  std::string failure_;
};

}  // namespace ptxbind::detail
