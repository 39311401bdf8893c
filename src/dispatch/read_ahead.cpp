#include "dispatch/read_ahead.hpp"

#include <algorithm>

#include "dispatch/allocation.hpp"

namespace ptxbind::detail {
namespace {

// A program that looks at a value only every few steps would pay for reads that it does not use.
constexpr unsigned streak_to_read_ahead = 2;

/// Whether every change to the buffer either comes before the stream's next work, or ends a lull.
bool changes_only_in_sight(const Allocation& buffer, const StreamState& stream) {
  return buffer.kind() == MemoryKind::device && !buffer.may_be_known() && !buffer.is_dropped() &&
         (buffer.shadow() == nullptr || buffer.shadow()->is_retired()) &&
         is_sole_user(stream, buffer.known_users());
}

}  // namespace

ReadAhead::Begun ReadAhead::begin(const StreamState& stream, const std::shared_ptr<ReadForecast>& forecast,
                                  Buffers buffers, std::size_t room) {
  if (!is_wanted_.load(std::memory_order_relaxed)) return {};
  const std::lock_guard lock(mutex_);
  std::ranges::move(reads_, std::back_inserter(unclaimed_));
  reads_.clear();
  std::erase_if(unclaimed_, [](const auto& read) {
    return read.use_count() == 1 && (!read->has_started || read->slot->is_over());
  });
  lull_ = stream.activity().lull.begin();
  native_ = stream.native();
  forecast_ = forecast;
  buffers_.assign(buffers.begin(), buffers.end());

  std::erase_if(forecast->entries, [](const ReadForecast::Entry& entry) { return !entry.has_come; });
  for (ReadForecast::Entry& entry : forecast->entries) {
    entry.has_come = false;
    entry.streak = std::min(entry.streak + 1, streak_to_read_ahead);
    if (entry.streak < streak_to_read_ahead || entry.buffer >= buffers.size() || reads_.size() == room ||
        unclaimed_.size() >= ReadLaunch::most_reads)
      continue;
    Allocation& buffer = *buffers[entry.buffer];
    const cuda::Address address = buffer.range().begin + entry.offset;
    if (address + entry.bytes > buffer.range().end || !changes_only_in_sight(buffer, stream)) continue;
    if (PolledReads::Lease slot = PolledReads::of(stream.context()).take(address, entry.bytes))
      reads_.push_back(
          std::make_shared<UnaskedRead>(Reference{address, &buffer}, entry.bytes, std::move(slot)));
  }
  return {lull_, reads_};
}

void ReadAhead::learn(const Reference& from, std::size_t bytes) {
  const auto buffer = static_cast<std::size_t>(std::ranges::find(buffers_, from.owner) - buffers_.begin());
  if (buffer == buffers_.size()) return;
  const std::size_t offset = from.address - from.owner->range().begin;
  std::vector<ReadForecast::Entry>& entries = forecast_->entries;
  const auto known = std::ranges::find_if(entries, [&](const ReadForecast::Entry& entry) {
    return entry.buffer == buffer && entry.offset == offset && entry.bytes == bytes;
  });
  if (known != entries.end()) {
    known->has_come = true;
  } else if (entries.size() < ReadLaunch::most_reads) {
    entries.push_back({buffer, offset, bytes});
  }
}

PolledReads::Lease ReadAhead::claim(Lull::Number lull, cuda::Stream native, const Reference& from,
                                    std::size_t bytes) {
  if (bytes > largest_polled_read || from.owner->may_be_known()) return nullptr;
  is_wanted_.store(true, std::memory_order_relaxed);
  if (lull == Lull::none) return nullptr;
  std::unique_lock lock(mutex_);
  if (lull != lull_ || lull != StreamRegistry::of(from.owner->context()).activity().lull.current() ||
      native != native_)
    return nullptr;
  learn(from, bytes);
  const auto read = std::ranges::find_if(reads_, [&](const auto& each) {
    return each->from.owner == from.owner && each->from.address == from.address && each->bytes == bytes &&
           each->has_started;
  });
  if (read == reads_.end()) return nullptr;
  PolledReads::Lease slot = std::move((*read)->slot);
  reads_.erase(read);
  lock.unlock();
  slot->move_to_end_of(native);
  return slot;
}

}  // namespace ptxbind::detail
