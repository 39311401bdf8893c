#include "dispatch/background.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <thread>
#include <vector>

#include "base/immortal.hpp"

namespace ptxbind::detail {
namespace {

class Workers {
 public:
  // A compilation that ran on while the driver's statics were destroyed would crash.
  Workers() {
    driver::at_exit([] { immortal<Workers>().stop(); });
  }

  void add(Context& context, std::function<void()> job) {
    const std::lock_guard lock(mutex_);
    if (stopping_) return;
    jobs_.push_back({&context, std::move(job)});
    if (jobs_.size() > idle_ && threads_.size() < std::max(std::thread::hardware_concurrency(), 1U)) {
      threads_.emplace_back([this] { work(); });
    }
    changed_.notify_one();
  }

 private:
  struct Job {
    Context* context;
    std::function<void()> run;
  };

  static void run(
      Job job) noexcept {  // NOLINT(performance-unnecessary-value-param): it ends here, outside the lock
    try {
      const ContextScope scope(*job.context);
      const driver::RelaxedCapture relaxed;
      job.run();
    } catch (const std::exception&) {
      // Whoever needs the result does the work again, and gets the error then.
    }
  }

  void work() {
    std::unique_lock lock(mutex_);
    for (;;) {
      ++idle_;
      changed_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
      --idle_;
      if (stopping_) return;
      Job job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      run(std::move(job));
      lock.lock();
    }
  }

  void stop() {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    lock.unlock();
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  std::vector<std::thread> threads_;
  std::size_t idle_ = 0;
  bool stopping_ = false;
};

}  // namespace

void run_in_background(Context& context, std::function<void()> job) {
  if (!driver::is_off_limits()) immortal<Workers>().add(context, std::move(job));
}

}  // namespace ptxbind::detail
