#pragma once

#include <atomic>
#include <cstddef>

#include <ptxbind/memory.hpp>

#include "dispatch/exposed_ranges.hpp"
#include "dispatch/host_wait.hpp"

namespace ptxbind::detail {

/// One block of memory from the driver, and the streams that have used it.
class Allocation {
 public:
  Allocation(Context& context, std::size_t bytes, MemoryKind kind);

  /// Stands for all that the program has allocated itself, and owns nothing.
  explicit Allocation(Context& context)
      : context_(context),
        range_{0, UINT64_MAX},
        kind_(MemoryKind::device),
        exposure_(Exposure::to_the_end) {}

  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  Context& context() const { return context_; }
  const AddressRange& range() const { return range_; }
  MemoryKind kind() const { return kind_; }
  bool is_programs_own() const { return range_.begin == 0; }

  /// The streams that we have put work with it on.
  StreamSet known_users() const { return users_.load(std::memory_order_relaxed); }

  /// Whether other code may hold its address.
  bool is_exposed() const { return exposure_.load(std::memory_order_relaxed) != Exposure::none; }

  StreamSet possible_users() const { return known_users() | (is_exposed() ? all_streams : 0); }
  Usage usage() const { return {known_users(), is_exposed(), this}; }

  void add_users(StreamSet users) { add_to(users_, users); }
  void expose(Exposure exposure);

  /// Adds the queue to its users, or throws if that is another context's.
  void use_on(const QueueState& queue);

 private:
  Context& context_;
  AddressRange range_;
  MemoryKind kind_;
  std::atomic<StreamSet> users_{0};
  std::atomic<Exposure> exposure_{Exposure::none};
  OwnedDeviceMemory device_memory_;
  OwnedHostMemory host_memory_;
};

}  // namespace ptxbind::detail
