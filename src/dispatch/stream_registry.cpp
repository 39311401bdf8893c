#include "dispatch/stream_registry.hpp"

#include <bit>

namespace ptxbind::detail {

using StreamKind = StreamState::Kind;
using Ownership = StreamState::Ownership;

StreamSet StreamRegistry::take_bit(const Context& context, StreamKind kind) {
  unsigned index = 0;  // The home context's default stream shares its bit with none.
  if (kind != StreamKind::legacy_default || &context != &context.home()) {
    // Bits go round, so that a buffer is slow to mistake a new stream for one that used it long ago.
    constexpr unsigned choices = std::countr_zero(scope_bit) - 1;
    for (unsigned tried = 0; tried <= choices; ++tried) {
      last_bit_ = last_bit_ % choices + 1;
      if (streams_with_bit_[last_bit_] == 0) break;
    }
    index = last_bit_;
  }
  ++streams_with_bit_[index];
  return StreamSet{1} << index;
}

std::shared_ptr<StreamState> StreamRegistry::add(Context& context, cuda::Stream native, StreamKind kind,
                                                 Ownership ownership) {
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; ownership == Ownership::borrowed && i < entries_.size(); ++i) {
    if (entries_[i].address->native() != native || &entries_[i].address->context() != &context) continue;
    if (auto known = entries_[i].held_by_program.lock()) return known;
  }
  std::shared_ptr<StreamState> stream(
      new StreamState(context, native, kind, ownership, take_bit(context, kind), activity_),
      [this](StreamState* unused) {
        if (driver::is_off_limits()) return;
        remove(*unused);
        delete unused;
      });
  std::shared_ptr<StreamState> held(stream.get(), [stream](StreamState* /*the same*/) mutable {
    std::exchange(stream, nullptr)->end_leases();
  });
  entries_.push_back({stream.get(), stream, held});
  return held;
}

void StreamRegistry::remove(const StreamState& stream) {
  // A borrowed stream is not asked: its owner may have destroyed it a line ago.
  bool is_idle = false;
  if (!stream.is_borrowed()) stream.context().clean_up([&] { is_idle = stream.is_idle(); });
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const Entry& entry) { return entry.address == &stream; });
  const bool was_alone = --streams_with_bit_[std::countr_zero(stream.bit())] == 0;
  if (!is_idle) {
    orphans_ |= stream.bit();
    ++orphan_count_;
  } else if (was_alone && (orphans_ & stream.bit()) == 0) {
    activity_.unbounded &= ~stream.bit();
    activity_.storing_addresses &= ~stream.bit();
  }
}

Streams StreamRegistry::in(StreamSet set) {
  Streams streams;
  if (set == 0) return streams;
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : entries_) {
    if ((entry.address->bit() & set) == 0) continue;
    if (auto stream = entry.stream.lock()) {
      streams.push_back(std::move(stream));
    } else {  // Another thread is destroying it.
      orphans_ |= entry.address->bit();
      ++orphan_count_;
    }
  }
  return streams;
}

std::size_t StreamRegistry::size() {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

bool StreamRegistry::has_sole_stream(StreamSet bit) {
  const std::lock_guard lock(mutex_);
  return bit != 0 && streams_with_bit_[std::countr_zero(bit)] == 1 && (orphans_ & bit) == 0;
}

bool StreamRegistry::has_orphans(StreamSet among) {
  const std::lock_guard lock(mutex_);
  return (orphans_ & among) != 0;
}

void StreamRegistry::outlast_orphans(const std::function<void()>& wait) {
  std::unique_lock lock(mutex_);
  const std::uint64_t orphans_before = orphan_count_;
  lock.unlock();
  wait();
  lock.lock();
  if (orphan_count_ == orphans_before) orphans_ = 0;
}

DefaultStream::DefaultStream(Context& context)
    : state(
          StreamRegistry::of(context).add(context, nullptr, StreamKind::legacy_default, Ownership::borrowed)),
      queue(state->queue_state()) {}

}  // namespace ptxbind::detail
