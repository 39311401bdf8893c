// The library's one pool of threads.
#pragma once

#include <functional>

#include "dispatch/context.hpp"

namespace ptxbind::detail {

/// Throws if PTXBIND_THREADS is wrong, which nothing in the background could report.
void check_thread_setting();

/// Runs `job` on one of the library's threads, with `context` current. It is dropped if the context goes or
/// the process exits first, and so is what it throws: background work only ever saves time.
void run_in_background(Context& context, std::function<void()> job);

/// Calls `work(0)` on this thread, and `work(n)` with n from 1 to `helpers` on those of the pool's threads
/// that come free before it returns. So each call takes items from a list that they share. An exception is
/// rethrown once all have returned.
void share_work(Context& context, std::size_t helpers, const std::function<void(std::size_t)>& work);

/// Calls `job(i)` for each i below `count` in that way.
void for_each_in_parallel(Context& context, std::size_t count, const std::function<void(std::size_t)>& job);

}  // namespace ptxbind::detail
