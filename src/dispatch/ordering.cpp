#include "dispatch/ordering.hpp"

#include <algorithm>
#include <bit>

#include "base/scope_exit.hpp"
#include "dispatch/profile.hpp"

namespace ptxbind::detail {

using driver::api;
using Origin = StreamState::Origin;

namespace {

thread_local bool is_capturing_a_call = false;

void refuse_wait_in_capture() {
  if (is_capturing_a_call) throw Error("a call that is being captured cannot wait");
}

}  // namespace

Ordering::Ordering(Context& context)
    : context_(context),
      legacy_(std::make_shared<StreamState>(context, nullptr, Origin::legacy, legacy_bit)) {
  entries_.push_back({legacy_.get(), legacy_});
}

std::shared_ptr<StreamState> Ordering::add(cuda::Stream native, Origin origin) {
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : entries_) {
    if (entry.identity->native() != native || origin != Origin::borrowed) continue;
    if (auto known = entry.stream.lock()) return known;
  }
  // Bits go round, so that a buffer is slow to mistake a new stream for one that used it long ago.
  constexpr unsigned choices = 63;
  for (unsigned tried = 0; tried <= choices; ++tried) {
    last_bit_ = last_bit_ % choices + 1;
    if (bit_uses_[last_bit_].streams == 0) break;
  }
  ++bit_uses_[last_bit_].streams;
  auto stream = std::make_shared<StreamState>(context_, native, origin, StreamSet{1} << last_bit_);
  entries_.push_back({stream.get(), stream});
  return stream;
}

void Ordering::remove(const StreamState& stream, bool idle) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const Entry& entry) { return entry.identity == &stream; });
  const bool alone = --bit_uses_[std::countr_zero(stream.bit())].streams == 0;
  if (!idle) {
    orphans_ |= stream.bit();
    ++orphan_count_;
  } else if (alone && (orphans_ & stream.bit()) == 0) {
    unbounded_ &= ~stream.bit();
  }
}

void Ordering::count(int BitUse::*counter, std::atomic<StreamSet>& set, StreamSet bit, int change) {
  const std::lock_guard lock(mutex_);
  const bool any = (bit_uses_[std::countr_zero(bit)].*counter += change) > 0;
  set.store(any ? set | bit : set & ~bit, std::memory_order_release);
}

void Ordering::set_noting(const StreamState& stream, bool noting) {
  count(&BitUse::noting, noting_, stream.bit(), noting ? 1 : -1);
}

void Ordering::count_detached_batch(const StreamState& stream, int change) {
  count(&BitUse::detached_batches, detached_, stream.bit(), change);
  behind_legacy_ |= stream.bit();
}

Ordering::Streams Ordering::streams_in(StreamSet set) {
  Streams streams;
  if (set == 0) return streams;
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : entries_) {
    if ((entry.identity->bit() & set) == 0) continue;
    if (auto stream = entry.stream.lock()) {
      streams.push_back(std::move(stream));
    } else {  // Another thread is destroying it.
      orphans_ |= entry.identity->bit();
      ++orphan_count_;
    }
  }
  return streams;
}

void Ordering::follow_batches(StreamState& stream, StreamSet related) {
  stream.flush();
  if ((detached_ & stream.bit()) != 0) catch_up(stream);
  const bool is_legacy = &stream == legacy_.get();
  // Work on the legacy stream may have meant to be in a batch, so it also follows what was submitted earlier.
  const StreamSet detached = is_legacy ? detached_.load() : 0;
  for (const auto& other : streams_in((related | unbounded_) & (noting() | detached))) {
    if (other.get() == &stream) continue;
    other->flush();
    const bool in_order =
        (is_legacy || other == legacy_) && stream.is_ordered_with_legacy() && other->is_ordered_with_legacy();
    if (!in_order) stream.follow(*other);
  }
  add_to(behind_legacy_, detached);
}

void Ordering::catch_up(StreamState& stream) {
  if (stream.is_ordered_with_legacy() || (behind_legacy_ & stream.bit()) == 0) return;
  if (driver::is_capturing(stream.native())) return;  // A graph cannot wait for work outside it.
  stream.follow(*legacy_);
  const std::lock_guard lock(mutex_);
  if (bit_uses_[std::countr_zero(stream.bit())].streams == 1) behind_legacy_ &= ~stream.bit();
}

void Ordering::flush_ordered_with(const StreamState& stream) {
  for (const auto& other : streams_in(noting() & (&stream == legacy_.get() ? ~legacy_bit : legacy_bit))) {
    if (other->is_ordered_with_legacy()) other->flush();
  }
}

void Ordering::flush(StreamSet users) {
  refuse_wait_in_capture();
  std::exception_ptr failure;
  for (const auto& stream : streams_in(users & noting())) {
    try {
      stream->flush();
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void Ordering::while_nobody_waits(const std::function<void()>& capture) {
  refuse_wait_in_capture();
  const std::lock_guard lock(capture_mutex_);
  is_capturing_a_call = true;
  const ScopeExit end([] { is_capturing_a_call = false; });
  capture();
}

std::shared_lock<std::shared_mutex> Ordering::hold_off_captures() {
  refuse_wait_in_capture();
  return std::shared_lock(capture_mutex_);
}

void Ordering::wait_for_submitted() {
  const auto no_captures = hold_off_captures();
  std::unique_lock lock(mutex_);
  const std::uint64_t orphans_before = orphan_count_;
  lock.unlock();
  api().cuCtxSynchronize();
  lock.lock();
  if (orphan_count_ == orphans_before) orphans_ = 0;
}

bool Ordering::has_orphans(StreamSet among) {
  const std::lock_guard lock(mutex_);
  return (orphans_ & among) != 0;
}

/// Where one of them cannot be named, it waits for everything and gives none.
Ordering::Streams Ordering::streams_to_wait_for(StreamSet users, bool name_borrowed) {
  Streams streams = streams_in(users);
  const auto unnamed = [&](const auto& stream) {
    return stream->is_per_thread() || (!name_borrowed && stream->is_borrowed());
  };
  if (!has_orphans(users) && std::ranges::none_of(streams, unnamed)) return streams;
  wait_for_submitted();
  return {};
}

void Ordering::synchronize(const Streams& streams) {
  const auto no_captures = hold_off_captures();
  for (const auto& stream : streams) api().cuStreamSynchronize(stream->native());
}

void Ordering::wait(StreamSet users) {
  users |= unbounded_;
  flush(users);
  synchronize(streams_to_wait_for(users, true));
  after_wait(context_);
}

void Ordering::wait_to_free(StreamSet users) {
  users |= unbounded_;
  try {
    flush(users);
  } catch (...) {
    context_.defer(std::current_exception());  // What was submitted must still be waited for.
  }
  synchronize(streams_to_wait_for(users, false));
}

void Ordering::transfer(StreamSet users, const Action& transfer) {
  users |= unbounded_;
  flush(users);
  const Streams streams = streams_to_wait_for(users, true);
  const auto no_captures = hold_off_captures();
  for (const auto& stream : streams) {
    if (driver::is_capturing(stream->native()))
      throw Error("a buffer cannot be read or uploaded while a stream that uses it is being captured");
  }
  // The last stream carries the transfer, which saves one of two waits in the usual case.
  for (std::size_t i = 0; i + 1 < streams.size(); ++i) api().cuStreamSynchronize(streams[i]->native());
  const cuda::Stream carrier = streams.empty() ? transfer_stream() : streams.back()->native();
  transfer(carrier);
  api().cuStreamSynchronize(carrier);
  after_wait(context_);
}

void Ordering::initialize(const Action& transfer) {
  const cuda::Stream carrier = transfer_stream();
  transfer(carrier);
  api().cuStreamSynchronize(carrier);
}

void Ordering::wait_for_orphans() {
  if (has_orphans(all_streams)) wait_for_submitted();
}

void Ordering::wait_for_all() {
  flush(all_streams);
  wait_for_submitted();
  after_wait(context_);
}

cuda::Stream Ordering::transfer_stream() {
  const std::lock_guard lock(mutex_);
  if (!transfer_stream_)
    transfer_stream_ = OwnedStream::create(context_, api().cuStreamCreate, cuda::stream_non_blocking);
  return transfer_stream_.get();
}

}  // namespace ptxbind::detail
