#pragma once

#include <functional>

#include "dispatch/context.hpp"

namespace ptxbind::detail {

/// Runs `job` on one of the library's threads, with `context` current. It is dropped if the context goes or
/// the process exits first, and so is what it throws: background work only ever saves time.
void run_in_background(Context& context, std::function<void()> job);

}  // namespace ptxbind::detail
