// The memory that the library keeps for itself in a context, and its index of buffers by address.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "dispatch/allocation.hpp"

namespace ptxbind::detail {

/// Pinned memory that a queued read lands in, and the event that says it has.
struct Landing {
  OwnedHostMemory memory;
  std::size_t capacity = 0;
  OwnedEvent arrived;
};

class ContextMemory {
 public:
  explicit ContextMemory(Context& context) : context_(context) {}

  // Only a buffer whose address was given out can come back as a bare address.
  void remember_exposed(const AddressRange& range, Exposure exposure);
  void forget_exposed(const AddressRange& range);

  /// The buffer that a bare address lies in. One past the end of a buffer may also be the start of the next,
  /// and then both are given.
  std::optional<AddressRange> find_exposed(std::uint64_t address);

  Memory scratch(const StreamState& stream, std::size_t bytes);
  void drop_scratch(const StreamState& stream);

  /// The context must be current.
  Landing take_landing(std::size_t bytes);
  void return_landing(Landing landing);

 private:
  /// Scratch memory on loan to a graph that the program captured, which may outlive its stream or run on
  /// another.
  struct GraphScratch {
    Memory block;
    std::atomic<bool> is_lent{false};
  };

  Memory new_scratch(std::size_t bytes);
  Memory lend_to_capture(const StreamState& stream, std::size_t bytes);

  struct Exposed {
    std::uint64_t end = 0;
    Exposure exposure = Exposure::none;
  };

  using ScratchKey = std::pair<cuda::Stream, std::thread::id>;

  Context& context_;
  std::mutex mutex_;
  std::map<std::uint64_t, Exposed> exposed_;           ///< by their first address
  std::map<ScratchKey, std::vector<Memory>> scratch_;  ///< outgrown blocks stay: noted work may use them
  std::deque<GraphScratch> graph_scratch_;
  std::vector<Landing> landings_;
};

}  // namespace ptxbind::detail
