#include "dispatch/host_wait.hpp"

#include <algorithm>

#include "dispatch/batch_order.hpp"
#include "dispatch/profile.hpp"

namespace ptxbind::detail {
namespace {

using driver::api;

// Asking a stream takes 2 us, and waiting for the whole context about 4.
constexpr std::size_t most_streams_to_ask = 32;

/// What a home context keeps for the host's waits. The context must be current.
class Transfers {
 public:
  static constexpr ContextPart slot = ContextPart::transfers;
  explicit Transfers(Context& home) : context_(home) {}

  cuda::Stream stream() {
    const std::lock_guard lock(mutex_);
    if (!stream_) stream_ = OwnedStream::create(context_, api().cuStreamCreate, cuda::stream_non_blocking);
    return stream_.get();
  }

  /// Freeing memory waits for every stream, as CUDA's guide to the stream-ordered allocator says. Unlike
  /// cuCtxSynchronize it leaves other threads' captures alone.
  void wait_for_every_stream() {
    cuda::Address token = 0;
    if (!has_anchor() || api().cuMemAlloc.attempt(&token, 1) != cuda::Status::success)
      return api().cuCtxSynchronize();
    api().cuMemFree(token);
  }

 private:
  /// While one byte stays allocated, the driver keeps the page that the next comes from.
  bool has_anchor() {
    const std::lock_guard lock(mutex_);
    return anchor_ != 0 || api().cuMemAlloc.attempt(&anchor_, 1) == cuda::Status::success;
  }

  Context& context_;
  std::mutex mutex_;
  OwnedStream stream_;
  cuda::Address anchor_ = 0;
};

enum class WaitPurpose : std::uint8_t { wait, transfer, free };

/// Submits the notes that `usage` may depend on, and waits for all of its streams but the one that it gives,
/// if any. Captures are held off until it is destroyed.
class Wait {
 public:
  Wait(Context& home, const Usage& usage, WaitPurpose purpose) {
    refuse_wait_in_capture();
    StreamRegistry& registry = StreamRegistry::of(home);
    StreamActivity& activity = registry.activity();
    const StreamSet users = usage.users | activity.unbounded;
    submit_notes(home, usage.is_exposed ? all_streams : users,
                 purpose == WaitPurpose::free ? OnFailure::keep : OnFailure::throw_to_owner);

    // Our other streams are asked first too, because waiting for the context holds up other threads. Those
    // that other code has are not: it may begin a capture just as we ask.
    const StreamSet in_use = users | activity.default_in_use;
    const bool asks_all = usage.is_exposed && registry.size() <= most_streams_to_ask;
    streams_ = registry.in(asks_all ? all_streams : in_use);
    std::erase_if(streams_,
                  [&](const auto& stream) { return (in_use & stream->bit()) == 0 && stream->is_shared(); });
    bool needs_context =
        usage.is_exposed || registry.has_orphans(users) || streams_.size() > most_streams_to_ask;
    if (streams_.size() > most_streams_to_ask) streams_.clear();
    std::partition(streams_.begin(), streams_.end(), std::mem_fn(&StreamState::is_default));
    no_captures_ = hold_off_captures(home);
    for (const auto& stream : streams_) {
      // A transfer on a blocking stream follows the default stream's work by itself.
      const bool follows_last = purpose == WaitPurpose::transfer && stream == streams_.back() &&
                                last_ != nullptr && last_->is_default() &&
                                stream->is_ordered_with_default() && &stream->context() == &last_->context();
      if (!follows_last) finish();
      // By the end of a block of code, a borrowed stream may be gone before its wrapper.
      const bool may_be_gone = purpose == WaitPurpose::free && stream->is_borrowed() && !stream->is_default();
      StreamState::HandleLease lease = stream->lease_handle();
      if (!lease || !stream->has_own_handle() || may_be_gone) {
        needs_context = true;
      } else if (stream->is_held_by_capture()) {
        if (purpose == WaitPurpose::transfer && !stream->is_default() && (usage.users & stream->bit()) != 0)
          throw Error("a buffer cannot be read or uploaded while a stream that uses it is being captured");
        needs_context = true;
      } else {
        last_ = stream.get();
        last_lease_ = std::move(lease);
      }
    }
    if (!needs_context) return;
    finish();
    registry.outlast_orphans([&] { home.part<Transfers>().wait_for_every_stream(); });
  }

  const StreamState* last() const { return last_; }

  void finish() {
    if (const StreamState* stream = std::exchange(last_, nullptr))
      api().cuStreamSynchronize(stream->native());
    last_lease_ = {};
  }

 private:
  Streams streams_;
  const StreamState* last_ = nullptr;
  CapturesHeldOff no_captures_;
  StreamState::HandleLease last_lease_;
};

void run_to_end(const Context& context, cuda::Stream carrier, const Action& transfer) {
  transfer(carrier);
  StreamRegistry::of(context).activity().lull.end();
  api().cuStreamSynchronize(carrier);
}

}  // namespace

void await(const Context& context, const Awaited& awaited, const std::function<void()>& ask) {
  const ContextScope scope(context);
  const driver::RelaxedCapture relaxed;
  try {
    submit_own_scope(OnFailure::throw_to_owner);
    ask();
  } catch (const Error& error) {
    context.failures().count_as_reported(error.status());
    throw;
  }
  ++StreamRegistry::of(context).activity().host_waits;
  if (is_tracing()) collect_times(context.home());
  context.failures().rethrow(awaited);
}

void wait_for(const Context& context, const Usage& usage) {
  await(context.home(), {.buffer = usage.buffer},
        [&] { Wait(context.home(), usage, WaitPurpose::wait).finish(); });
}

void wait_to_free(const Context& context, const Usage& usage) {
  if (CallCapture::spoil()) return;
  Wait(context.home(), usage, WaitPurpose::free).finish();
}

void wait_for_streams(const Context& context, StreamSet streams) {
  refuse_wait_in_capture();
  const ContextScope scope(context.home());
  const driver::RelaxedCapture relaxed;
  wait_to_free(context, {.users = streams});
}

void transfer_and_wait(const Context& context, const Usage& usage, const Action& transfer) {
  Context& home = context.home();
  await(home, {.buffer = usage.buffer}, [&] {
    // The last stream carries the transfer, which saves one of two waits in the usual case.
    const Wait wait(home, usage, WaitPurpose::transfer);
    transfer(wait.last() != nullptr ? wait.last()->native() : home.part<Transfers>().stream());
  });
}

void transfer_now(const Context& context, const Usage& usage, const Action& transfer) {
  transfer_and_wait(context, usage, [&](cuda::Stream carrier) { run_to_end(context, carrier, transfer); });
}

void transfer_unordered(const Context& context, const Action& transfer) {
  const ContextScope scope(context.home());
  const driver::RelaxedCapture relaxed;
  run_to_end(context, context.home().part<Transfers>().stream(), transfer);
}

void wait_for_submitted(const Context& context) {
  const ContextScope scope(context.home());
  StreamRegistry::of(context).outlast_orphans(
      [&] { context.home().part<Transfers>().wait_for_every_stream(); });
}

void wait_for_context(const Context& context) {
  await(context.home(), {.is_whole_context = true}, [&] {
    refuse_wait_in_capture();
    submit_notes(context, all_streams, OnFailure::throw_to_owner);
    const CapturesHeldOff no_captures = hold_off_captures(context);
    StreamRegistry::of(context).outlast_orphans([] { api().cuCtxSynchronize(); });
  });
}

}  // namespace ptxbind::detail
