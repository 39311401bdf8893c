// How the host waits: for the streams that have used some memory, with no event for each launch. None of
// these spoils a capture of a stream that it need not wait for.
#pragma once

#include "dispatch/stream_registry.hpp"

namespace ptxbind::detail {

/// Who may have work with some memory.
struct Usage {
  StreamSet users = 0;
  bool is_exposed = false;  ///< other code may hold its address, and use it on any stream
  const Allocation* buffer = nullptr;
};

/// Submits and waits for that work.
void wait_for(const Context& context, const Usage& usage);

/// The same before freeing, inside Context::clean_up(). A failure of noted work is kept for its owner.
void wait_to_free(const Context& context, const Usage& usage);

/// A wait that the program has not asked for, and that throws no kept failure. Any context may be current.
void wait_for_streams(const Context& context, StreamSet streams);

/// Waits for that work, runs `transfer` on a stream of its choice, and waits for that.
void transfer_now(const Context& context, const Usage& usage, const Action& transfer);

/// The same, but `transfer` also waits for its own end.
void transfer_and_wait(const Context& context, const Usage& usage, const Action& transfer);

/// Runs `transfer` and waits for it. It is for a new buffer, and uses a stream that waits for nobody.
void transfer_unordered(const Context& context, const Action& transfer);

/// Waits for all work in the context, and leaves noted work as it is. Other threads' launches wait meanwhile.
void wait_for_submitted(const Context& context);

/// Submits every batch, and waits for all work in the context.
void wait_for_context(const Context& context);

/// Runs `ask`, a wait or a query that the program has called for, with `context` current. It then throws any
/// kept failure that concerns this thread or `awaited`.
void await(const Context& context, const Awaited& awaited, const std::function<void()>& ask);

}  // namespace ptxbind::detail
