// Small reads that a plan makes before the program asks for them, because it asked after the last submits.
// They spare the trip of a read that has no launches before it to travel with.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "dispatch/polled_reads.hpp"

namespace ptxbind::detail {

/// The reads that have followed a plan's runs with no work in between. Its context's ReadAhead guards it.
struct ReadForecast {
  struct Entry {
    std::size_t buffer = 0;  ///< its place among the run's, so that buffers may swap roles
    std::size_t offset = 0;
    std::size_t bytes = 0;
    unsigned streak = 0;   ///< runs in a row
    bool has_come = true;  ///< since the latest run
  };

  std::vector<Entry> entries;
};

/// A run queues it as it does the program's reads.
struct UnaskedRead {
  UnaskedRead(const Reference& place, std::size_t size, PolledReads::Lease lease)
      : from(place), bytes(size), slot(std::move(lease)) {}

  Reference from;
  std::size_t bytes;
  PolledReads::Lease slot;
  std::atomic<bool> has_started{false};  ///< after which the run leaves the slot alone

  void start(cuda::Stream stream) {
    slot->launch(stream);
    has_started = true;
  }
  void mark_started(cuda::Stream stream) {
    slot->mark(stream);
    has_started = true;
  }
};

using UnaskedReads = std::vector<std::shared_ptr<UnaskedRead>>;

/// It knows only of a context's latest run.
class ReadAhead {
 public:
  static constexpr ContextPart slot = ContextPart::read_ahead;
  static ReadAhead& of(const Context& context) { return context.home().part<ReadAhead>(); }
  explicit ReadAhead(Context& /*home*/) {}

  struct Begun {
    Lull::Number lull = Lull::none;
    UnaskedReads reads{};  ///< which the run must end with
  };

  /// Call it before queueing a run that uses `buffers`, and has room for so many more reads.
  Begun begin(const StreamState& stream, const std::shared_ptr<ReadForecast>& forecast, Buffers buffers,
              std::size_t room);

  /// Takes the place of queueing a read on `native`, if the value has been read ahead and `lull` still lasts.
  /// Otherwise the result is null.
  PolledReads::Lease claim(Lull::Number lull, cuda::Stream native, const Reference& from, std::size_t bytes);

 private:
  void learn(const Reference& from, std::size_t bytes);

  std::atomic<bool> is_wanted_{false};  ///< a small read has gone by itself
  std::mutex mutex_;                    ///< guards the members below
  Lull::Number lull_ = Lull::none;
  cuda::Stream native_ = nullptr;
  std::shared_ptr<ReadForecast> forecast_;
  std::vector<const Allocation*> buffers_;  ///< only to be compared: they may be gone
  UnaskedReads reads_;
  UnaskedReads unclaimed_;  ///< of earlier runs. Dropping one would wait for it
};

}  // namespace ptxbind::detail
