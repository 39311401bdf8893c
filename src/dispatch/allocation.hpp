#pragma once

#include <atomic>
#include <cstddef>

#include <ptxbind/memory.hpp>

#include "dispatch/stream_state.hpp"

namespace ptxbind::detail {

/// The addresses from `begin` up to `end`.
struct AddressRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  bool overlaps(const AddressRange& other) const { return begin < other.end && other.begin < end; }
  bool operator==(const AddressRange&) const = default;
};

/// Which addresses of a buffer the program may hold. One past its end may be another buffer's first.
enum class Exposure : std::uint8_t { none, within, to_the_end };

/// One block of memory from the driver, and the streams that have used it.
class Allocation {
 public:
  /// The context must be current.
  Allocation(Context& context, std::size_t bytes, MemoryKind kind);
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  Context& context() const { return context_; }
  const AddressRange& range() const { return range_; }
  MemoryKind kind() const { return kind_; }

  StreamSet users() const { return users_.load(std::memory_order_relaxed); }
  void add_user(const StreamState& stream) { add_to(users_, stream.bit()); }
  void expose(Exposure exposure);

  /// add_user(), or an error if the stream is another context's.
  void use_on(const StreamState& stream);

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
