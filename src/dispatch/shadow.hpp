// A second place for a buffer's contents. A rewritten kernel reads the buffer in one place and writes it to
// the other, so no thread overwrites what its neighbours still read.
//
// The contents may stay in the shadow from one submit to the next, while only launches that one stream's
// batch has noted use the buffer: those get its present address as they are submitted.
// Any other use brings it home.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "dispatch/exposed_ranges.hpp"
#include "dispatch/stream_state.hpp"

namespace ptxbind::detail {

class Shadow {
 public:
  /// It has no memory yet.
  static std::shared_ptr<Shadow> make(Context& context, const AddressRange& home);
  Shadow(Context& context, const AddressRange& home) : context_(context), home_(home) {}

  /// Whether any has been made.
  static bool are_in_use() { return has_made_any.load(std::memory_order_relaxed); }

  static void recall_all(const Context& context);

  /// Gives back the memory of all of a context's, but for those that a submit is using.
  /// False if they had none.
  static bool release_all(const Context& context);

  /// Whether a device would have enough memory left for others after giving this much.
  static bool is_to_spare(std::size_t bytes);

  // A submit's launches lie between `enter` and `leave`. The context must be current.

  /// Returns the first address of the contents. `submit` tells one submit on the stream from the next.
  std::uint64_t enter(const StreamState& stream, std::uint64_t submit);
  void leave();

  /// The first address of the place that does not have the contents; empty if there is no memory to spare.
  std::optional<std::uint64_t> reserve();

  /// After a launch that has written all of that place. Returns where the contents now are, which is at home
  /// unless they `may_stay`.
  std::uint64_t swap(const StreamState& stream, bool may_stay);

  /// For a use that needs the contents at home, now or in the next submit. If they are away, it waits for
  /// their stream and copies them.
  void recall();

  /// Recalls the contents and frees the memory. False if it has none, or a submit is using it.
  bool release();

  /// For a buffer that is being freed, and whose work has ended.
  void abandon();

 private:
  static std::vector<std::shared_ptr<Shadow>> all_of(const Context& context);
  void copy_home(cuda::Stream stream) const;

  static inline std::atomic<bool> has_made_any{false};

  Context& context_;
  const AddressRange home_;
  std::mutex mutex_;  ///< guards the members below
  OwnedDeviceMemory memory_;
  StreamSet user_ = 0;  ///< the stream that has had the memory
  bool is_away_ = false;
  int visitors_ = 0;  ///< runs between `enter` and `leave`
  std::uint64_t last_submit_ = 0;
  int calm_submits_ = 0;  ///< since it was last recalled
};

}  // namespace ptxbind::detail
