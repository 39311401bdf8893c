#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <future>
#include <thread>
#include <vector>

namespace ptxbind {

/// Calls `job(i)` for each i below `count` on up to `workers` threads, the caller's among them.
/// After a failure no further job starts, and an exception is rethrown once all have stopped.
template <class Job>
void parallel_for(std::size_t count, const Job& job,
                  std::size_t workers = std::thread::hardware_concurrency()) {
  std::atomic<std::size_t> next{0};
  const auto work = [&] {
    try {
      for (std::size_t i = next++; i < count; i = next++) job(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < std::min(count, workers); ++i)
    others.push_back(std::async(std::launch::async, work));
  work();
  for (auto& other : others) other.get();
}

}  // namespace ptxbind
