#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>

#include <ptxbind/memory.hpp>

#include "dispatch/exposed_ranges.hpp"
#include "dispatch/host_wait.hpp"
#include "dispatch/shadow.hpp"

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

  /// From a pool, in the order of `stream`. The context must be current.
  Allocation(Context& context, std::size_t bytes, cuda::Pool pool, const StreamState& stream);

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

  void expose(Exposure exposure);

  /// The same without a wait, for a launch that is about to store its address. Whoever gets the address from
  /// there comes after that launch, and so after all earlier work with the memory.
  void expose_in_order(Exposure exposure);

  /// Makes it ready for work in the queue, which must be of its context, and adds that to its users.
  void add_user(QueueState& queue) {
    const Reuse reuse = reuse_.load(std::memory_order_acquire);
    if (reuse != Reuse::none &&
        (reuse != Reuse::in_order || queue.stream->serial() != ordered_on_.load(std::memory_order_relaxed)))
        [[unlikely]]
      prepare_for(queue);
    if (Shadow* own = shadow()) [[unlikely]]
      own->admit(queue);
    add_to(users_, user_bits(queue));
  }

  /// The same, but throws if the queue is another context's.
  void use_on(QueueState& queue);

  /// Whether its contents may lie in a shadow: nobody holds its address, and it is no temporary.
  bool may_move() const {
    return kind_ == MemoryKind::device && !may_be_known() && !is_temporary_ &&
           (shadow() == nullptr || !shadow()->is_retired());
  }

  /// For good, since something may have its address.
  void keep_in_place();

  /// Also true where a kernel may only have stored its address.
  bool may_be_known() const { return is_exposed() || is_kept_in_place_; }

  Shadow* shadow() const { return shadow_.load(std::memory_order_acquire); }
  const std::shared_ptr<Shadow>& make_shadow(const StreamState& stream);

  /// Gives new memory zeros.
  void zero(std::size_t element_size);

  // A temporary's memory serves one buffer after another, in the order of one stream. See Temporaries.

  void drop();
  bool is_pooled() const { return is_pooled_; }
  bool is_temporary() const { return is_temporary_; }
  bool is_dropped() const { return reuse_ == Reuse::dropped; }
  std::size_t capacity() const { return capacity_; }

  /// For a buffer of at most capacity() bytes.
  void reuse(std::size_t bytes, const StreamState& stream) {
    range_.end = range_.begin + bytes;
    is_temporary_ = true;
    keep_in_order(stream);
  }

  /// Gives it back to its pool once the stream comes that far. The context must be current.
  void free_in_order(const StreamState& stream);

  /// The program cannot know that the stream's work with it may not have ended. So any other use will wait.
  void keep_in_order(const StreamState& stream) {
    if (reuse_ == Reuse::in_order && ordered_on_ == stream.serial()) return;
    ordered_on_ = stream.serial();
    reuse_ = Reuse::in_order;
  }

  /// Waits for that work, after which it is like any other memory.
  void settle();

  /// Call it before a transfer that waits for its users.
  void prepare_for_host() {
    if (const Reuse reuse = reuse_; reuse != Reuse::none && reuse != Reuse::in_order) settle();
    if (Shadow* own = shadow()) own->recall();
  }

  /// The note that was to zero it on that stream has been lost.
  void lose_zeros(const StreamState& stream);

 private:
  /// Zeros wait for the first use, which tells their place: in a batch, on the stream, or before a capture.
  enum class Reuse : std::uint8_t { none, dropped, needs_zeros, zeroing, in_order };

  void prepare_for(QueueState& queue);
  void zero_now();

  Context& context_;
  AddressRange range_;
  MemoryKind kind_;
  std::atomic<StreamSet> users_{0};
  std::atomic<Exposure> exposure_{Exposure::none};
  std::atomic<Reuse> reuse_{Reuse::none};
  std::atomic<bool> is_temporary_{false};
  std::atomic<bool> is_kept_in_place_{false};
  std::atomic<std::uint64_t> ordered_on_{0};  ///< a stream's serial
  std::uint8_t zero_word_bytes_ = 1;
  std::size_t capacity_ = 0;
  bool is_pooled_ = false;
  std::recursive_mutex first_use_mutex_;
  std::shared_ptr<Shadow> own_shadow_;
  std::atomic<Shadow*> shadow_{nullptr};  ///< the same, for any thread to read
  OwnedDeviceMemory device_memory_;
  OwnedHostMemory host_memory_;
};

}  // namespace ptxbind::detail
