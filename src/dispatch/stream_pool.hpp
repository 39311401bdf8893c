// One of the driver's stream-ordered pools, for the temporaries of one stream. It takes 0.7 us for each
// buffer, but gives way to other libraries' allocations.
#pragma once

#include <functional>
#include <memory>

#include "dispatch/allocation.hpp"

namespace ptxbind::detail {

/// The stream's PendingWork guards it, but for give_back().
class StreamPool {
 public:
  StreamPool(const StreamState& stream, std::size_t most_bytes);
  StreamPool(const StreamPool&) = delete;
  StreamPool& operator=(const StreamPool&) = delete;
  ~StreamPool();

  bool is_available() const { return is_available_; }
  bool holds_memory() const { return idle_bytes_ > 0; }

  /// Null if the memory must come from elsewhere.
  std::unique_ptr<Allocation> take(std::size_t bytes);

  /// Frees the block in the stream's order. False if it has not.
  bool give(Allocation& block);

  /// Returns its idle memory to the driver, which waits for the stream.
  void give_back();

 private:
  bool attempt(const std::function<void()>& call) const;

  const StreamState& stream_;
  std::size_t most_bytes_;
  bool is_available_;
  std::atomic<cuda::Pool> pool_{nullptr};
  std::atomic<std::size_t> idle_bytes_{0};
};

}  // namespace ptxbind::detail
