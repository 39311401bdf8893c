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
  News take_news();

  /// The work stops after the kernels that are being compiled.
  void cancel();
  bool is_over();

  /// Returns when the work is finished or cancelled, and no longer uses the context.
  void wait();

 private:
  enum class Phase : std::uint8_t { queued, running, over };

  void run(Context& context, Outline& outline, const BatchOptions& options);
  void make_schedules(Context& context, Outline& outline, const BatchOptions& options);
  void publish(Schedule schedule);
  void end(std::string failure);
  bool should_stop() const { return cancelled_ || driver::is_off_limits(); }

  std::mutex mutex_;
  std::condition_variable ended_;
  Phase phase_ = Phase::queued;
  News news_;
  std::atomic<bool> has_news_{false};
  std::atomic<bool> cancelled_{false};
};

}  // namespace ptxbind::detail
