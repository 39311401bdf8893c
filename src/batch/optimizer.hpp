// Makes a run's schedules in the background.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "batch/outline.hpp"
#include "batch/schedule.hpp"

namespace ptxbind::detail {

/// Shared between a plan and the thread that works for it.
class Optimization {
 public:
  static std::shared_ptr<Optimization> start(Context& context, Outline outline, const BatchOptions& options);

  struct News {
    std::vector<Schedule> schedules;  ///< made since the last call, the likeliest winner first
    bool is_finished = false;
    std::string failure;
  };

  bool has_news() const { return has_news_.load(std::memory_order_acquire); }

  /// Whether the news has kernels that are not loaded.
  bool needs_loading();

  /// Loads those. Only for a caller that has passed the LoadGate.
  void load();

  /// All whose kernels are loaded.
  News take_news();

  /// The work stops after the kernels that are being compiled.
  void cancel();

  /// Returns when the work is finished or cancelled, and no longer uses the context.
  void wait();

 private:
  enum class Phase : std::uint8_t { queued, running, over };

  /// A schedule whose kernels are compiled, and whose steps have no edges yet.
  struct Compiled {
    Schedule schedule;
    bool in_parallel;
  };

  void run(Context& context, const BatchOptions& options);
  void make_schedules(Context& context, const BatchOptions& options);
  void publish(std::vector<Compiled> wave);
  void end(std::string failure);
  bool should_stop() const { return cancelled_ || driver::is_off_limits(); }

  Outline outline_;  ///< read-only from the first news on
  std::vector<Schedule> taken_;
  std::mutex mutex_;  ///< guards the members below
  std::condition_variable ended_;
  Phase phase_ = Phase::queued;
  std::vector<Compiled> compiled_;
  std::string failure_;
  std::atomic<bool> has_news_{false};
  std::atomic<bool> cancelled_{false};
};

}  // namespace ptxbind::detail
