// The memory that the library keeps for itself in a context, and its index of buffers by address.
#pragma once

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
  void remember_exposed(const AddressRange& range);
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
  using ScratchKey = std::pair<cuda::Stream, std::thread::id>;

  Context& context_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::uint64_t> exposed_;  ///< begin to end
  std::map<ScratchKey, std::vector<Memory>>
      scratch_;  ///< outgrown blocks stay: a captured graph may use them
  std::vector<Landing> landings_;
};

}  // namespace ptxbind::detail
