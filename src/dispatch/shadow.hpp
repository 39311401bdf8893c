// A second place for a buffer's contents. A rewritten kernel reads the buffer in one place and writes it to
// the other, so no thread overwrites what its neighbours still read.
//
// The contents may stay in the shadow from one submit to the next, while only launches that one stream's
// batch has noted use the buffer: those get its present address as they are submitted.
// Any other use brings it home. A use that might run beside such a kernel, which writes every byte of the
// buffer, also retires the shadow for good.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "dispatch/exposed_ranges.hpp"
#include "dispatch/failures.hpp"
#include "dispatch/stream_state.hpp"

namespace ptxbind::detail {

class Shadow {
 public:
  /// For the kernels of one stream. It has no memory yet.
  static std::shared_ptr<Shadow> make(const StreamState& stream, const AddressRange& home);
  Shadow(const StreamState& stream, const AddressRange& home);

  /// Whether any has been made.
  static bool are_in_use() { return has_made_any.load(std::memory_order_relaxed); }

  /// Before a launch that may reach any buffer.
  static void yield_all_to(const StreamState& stream);

  /// Gives back the memory of all of a context's, but for those that a submit is using.
  /// False if they had none.
  static bool release_all(const Context& context);

  /// Whether a device would have enough memory left for others after giving this much.
  static bool is_to_spare(std::size_t bytes);

  // A submit's launches lie between `enter` and `leave`. The context must be current.

  /// Returns the first address of the contents. `submit` tells one submit on the stream from the next.
  std::uint64_t enter(const StreamState& stream, std::uint64_t submit);
  void leave();

  /// False if it has been retired, or there is no memory to spare.
  bool reserve();

  /// The first address of the place that does not have the contents, once it is reserved.
  std::uint64_t other_place();

  /// After a launch that has written all of that place. Returns where the contents now are, which is at home
  /// unless they `may_stay`.
  std::uint64_t swap(const StreamState& stream, bool may_stay);

  /// For a use that needs the contents at home, now or in the next submit. If they are away, it waits for
  /// their stream and copies them.
  void recall();

  /// Before this thread queues or notes work with the buffer.
  void admit(const QueueState& queue);

  /// Before this thread changes the buffer in any way.
  void admit_thread();

  /// Waits for the kernels that write through it, and releases it for good.
  void retire();
  bool is_retired() const { return is_retired_; }

  /// Recalls the contents and frees the memory. False if it has none, or a submit is using it.
  bool release();

  /// For a buffer that is being freed, and whose work has ended.
  void abandon();

 private:
  static std::vector<std::shared_ptr<Shadow>> all_of(const Context& context);
  bool is_in_order(const StreamState& stream) const;
  bool is_in_own_submit();
  void copy_home(cuda::Stream stream) const;

  static inline std::atomic<bool> has_made_any{false};

  Context& context_;
  const AddressRange home_;
  const StreamSet stream_;
  const std::uint64_t stream_serial_;
  const std::uint64_t ordered_serial_;   ///< of the default stream, if CUDA orders the two
  std::atomic<ThreadNumber> thread_{0};  ///< the one that has used the buffer since the shadow was made
  std::atomic<bool> is_retired_{false};
  std::mutex mutex_;  ///< guards the members below
  OwnedDeviceMemory memory_;
  bool may_be_in_use_ = false;  ///< by a kernel that has not ended
  bool is_away_ = false;
  int visitors_ = 0;  ///< runs between `enter` and `leave`
  std::uint64_t last_submit_ = 0;
  int calm_submits_ = 0;  ///< since it was last recalled
};

}  // namespace ptxbind::detail
