#include "driver/lifetime.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "base/immortal.hpp"

namespace ptxbind::driver {
namespace {

std::atomic<bool> exiting{false};
std::atomic<bool> forked{false};

struct ExitHooks {
  std::mutex mutex;
  std::vector<void (*)()> hooks;
};

void begin_exit() {
  if (exiting.exchange(true) || forked) return;
  auto& list = immortal<ExitHooks>();
  std::unique_lock lock(list.mutex);
  const std::vector hooks(list.hooks.rbegin(), list.hooks.rend());
  lock.unlock();
  for (auto* hook : hooks) hook();
}

// exit() destroys its thread's thread-locals before any static and any atexit handler, the driver's included.
// An atexit handler alone would come after the statics that were constructed later than it.
struct ExitSentinel {
  ~ExitSentinel() { begin_exit(); }
};

[[gnu::constructor]] void post_sentinel() {
  if (gettid() == getpid()) {
    static thread_local const ExitSentinel sentinel;
  }
}

}  // namespace

bool is_off_limits() { return exiting || forked; }

bool is_forked_child() { return forked; }

void at_exit(void (*hook)()) {
  auto& list = immortal<ExitHooks>();
  const std::lock_guard lock(list.mutex);
  list.hooks.push_back(hook);
}

void renew_exit_watch() {
  // Each handler takes memory until exit, so later calls add ever fewer.
  constexpr unsigned always_until = 64;
  static std::atomic<unsigned> calls{0};
  if (const unsigned call = ++calls; call <= always_until || std::has_single_bit(call))
    std::atexit(begin_exit);
}

void open_compiler() {
  static std::once_flag once;
  std::call_once(once, [] {
    // Where there is no such library, as on the simulator, there is nothing to outlast.
    if (dlopen("libnvidia-ptxjitcompiler.so.1", RTLD_LAZY) != nullptr) std::atexit(begin_exit);
  });
}

void watch_process(void (*in_child)()) {
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  pthread_atfork(nullptr, nullptr, in_child);
  std::atexit(begin_exit);  // For exit() from another thread than the main one.
}

}  // namespace ptxbind::driver
