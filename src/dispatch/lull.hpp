#pragma once

#include <atomic>
#include <cstdint>

namespace ptxbind::detail {

/// The time after a plan's run in which we have queued nothing in the context that could change a buffer.
/// It begins before the run is queued and ends after other work has been, so no thread's work can slip
/// between.
class Lull {
 public:
  using Number = std::uint64_t;
  static constexpr Number none = 0;

  Number current() const { return current_; }
  Number begin() { return current_ = ++last_; }

  /// Outside a lull it only reads, so threads do not fight over the cache line.
  void end_unless(Number own) {
    if (const Number now = current_; now != none && now != own) current_ = none;
  }
  void end() { end_unless(none); }

 private:
  std::atomic<Number> current_{none};
  std::atomic<Number> last_{none};
};

}  // namespace ptxbind::detail
