#include "dispatch/background.hpp"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <thread>
#include <vector>

#include <ptxbind/device.hpp>

#include "base/fail.hpp"
#include "base/immortal.hpp"
#include "base/settings.hpp"

namespace ptxbind::detail {
namespace {

std::size_t default_limit() {
  return count_setting("PTXBIND_THREADS").value_or(std::max(std::thread::hardware_concurrency(), 1U));
}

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
    if (jobs_.size() > threads_.size() - busy_ && threads_.size() < limit_)
      threads_.emplace_back([this] { work(); });
    changed_.notify_one();
  }

  std::size_t limit() {
    const std::lock_guard lock(mutex_);
    return limit_;
  }

  void set_limit(std::size_t limit) {
    const std::lock_guard lock(mutex_);
    limit_ = limit;
    changed_.notify_all();
  }

 private:
  struct Job {
    Context* context;
    std::function<void()> run;
  };

  // NOLINTNEXTLINE(performance-unnecessary-value-param): the job ends here, outside the lock
  static void run(Job job) noexcept {
    try {
      const ContextScope scope(*job.context);
      const driver::RelaxedCapture relaxed;
      job.run();
    } catch (const std::exception&) {
      // Whoever needs the result does the work again, and gets the error then.
    }
  }

  void work() {
    pthread_setname_np(pthread_self(), "ptxbind");
    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait(lock, [this] { return stopping_ || (!jobs_.empty() && busy_ < limit_); });
      if (stopping_) return;
      Job job = std::move(jobs_.front());
      jobs_.pop_front();
      ++busy_;
      lock.unlock();
      run(std::move(job));
      lock.lock();
      --busy_;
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
  std::size_t limit_ = default_limit();
  std::size_t busy_ = 0;
  bool stopping_ = false;
};

/// The helpers of one share_work(), which may be started after it has returned.
class Team {
 public:
  explicit Team(const std::function<void(std::size_t)>& work) : work_(&work) {}

  void take_part(std::size_t member) {
    std::unique_lock lock(mutex_);
    const auto* work = work_;
    if (work == nullptr) return;
    ++working_;
    lock.unlock();
    std::exception_ptr failure;
    try {
      (*work)(member);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (!failure_) failure_ = failure;
    if (--working_ == 0) finished_.notify_all();
  }

  void finish() {
    std::unique_lock lock(mutex_);
    work_ = nullptr;
    finished_.wait(lock, [this] { return working_ == 0; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  std::mutex mutex_;
  std::condition_variable finished_;
  const std::function<void(std::size_t)>* work_;
  std::size_t working_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void check_thread_setting() { default_limit(); }

void run_in_background(Context& context, std::function<void()> job) {
  if (driver::is_off_limits()) return;
  driver::open_compiler();
  immortal<Workers>().add(context, std::move(job));
}

void share_work(Context& context, std::size_t helpers, const std::function<void(std::size_t)>& work) {
  const auto team = std::make_shared<Team>(work);
  helpers = std::min(helpers, immortal<Workers>().limit());
  for (std::size_t member = 1; member <= helpers; ++member) {
    run_in_background(context, [team, member] { team->take_part(member); });
  }
  team->take_part(0);
  team->finish();
}

void for_each_in_parallel(Context& context, std::size_t count, const std::function<void(std::size_t)>& job) {
  std::atomic<std::size_t> next{0};
  share_work(context, std::max<std::size_t>(count, 1) - 1, [&](std::size_t /*member*/) {
    for (std::size_t i = next++; i < count; i = next++) job(i);
  });
}

}  // namespace ptxbind::detail

void ptxbind::set_background_threads(Count most) {
  if (most == 0) fail("the library needs at least one background thread");
  immortal<detail::Workers>().set_limit(most);
}
