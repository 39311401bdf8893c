// Allocation: the order in which a temporary's memory is zeroed, used and used again.
#include <array>
#include <bit>

#include "base/fail.hpp"
#include "base/scope_exit.hpp"
#include "dispatch/allocation.hpp"
#include "dispatch/capture_lock.hpp"

namespace ptxbind::detail {

using driver::api;

constexpr std::size_t widest_zero_word = 16;

void Allocation::zero(std::size_t element_size) {
  if (reuse_ == Reuse::none) return zero_now();
  // With a thread for each element, the fill can be fused with its neighbours.
  zero_word_bytes_ = 1U << std::countr_zero(element_size | widest_zero_word);
  reuse_ = Reuse::needs_zeros;
}

void Allocation::zero_now() {
  transfer_unordered(context_, [&](cuda::Stream stream) {
    api().cuMemsetD8Async(range_.begin, 0, range_.end - range_.begin, stream);
  });
}

void Allocation::drop() {
  is_temporary_ = true;
  reuse_ = Reuse::dropped;
}

void Allocation::free_in_order(const StreamState& stream) {
  api().cuMemFreeAsync(device_memory_.get(), stream.native());
  device_memory_.disown();
}

void Allocation::prepare_for(QueueState& queue) {
  StreamState& stream = *queue.stream;
  if (reuse_ == Reuse::dropped || ordered_on_ != stream.serial() || stream.is_captured_by_program())
    return settle();
  // An earlier call may write the buffer when it runs, and a fill after that would wipe its work.
  if (reuse_ == Reuse::needs_zeros)
    stream.pending().submit_calls_that_may_use(*this, OnFailure::throw_to_owner);
  const std::lock_guard lock(first_use_mutex_);
  if (reuse_ != Reuse::needs_zeros) return;  // This is the fill, or it has been done meanwhile.
  reuse_ = Reuse::zeroing;
  const ScopeExit unless_filled([this] {
    if (reuse_ == Reuse::zeroing) reuse_ = Reuse::needs_zeros;
  });
  const std::shared_ptr<Allocation> unowned(std::shared_ptr<void>(), this);
  const std::array<std::byte, widest_zero_word> zeros{};
  Internals::make<Memory>(unowned, Reference{range_.begin, this}, range_.end - range_.begin)
      .fill(zeros.data(), zero_word_bytes_, queue.queue());
  reuse_ = Reuse::in_order;
  if (queue.recorder != nullptr) queue.recorder->mark_zeroing(*this);
}

void Allocation::settle() {
  for (Reuse before = reuse_; before != Reuse::none; before = reuse_) {
    if (before == Reuse::dropped) fail("the buffer has been destroyed");
    wait_for_streams(context_, known_users());  // It may run calls that use this, so no lock is held.
    const std::lock_guard lock(first_use_mutex_);
    if (reuse_ != before) continue;
    if (before == Reuse::needs_zeros) zero_now();
    is_temporary_ = false;
    reuse_ = Reuse::none;
  }
}

// Whatever caused the submit may go on to write the buffer, so the zeros wait only if they cannot go now.
void Allocation::lose_zeros(const StreamState& stream) {
  const auto fill = [&] {
    api().cuMemsetD8Async(range_.begin, 0, range_.end - range_.begin, stream.native());
    stream.activity().lull.end();
  };
  if (reuse_ == Reuse::in_order && stream.attempt(fill)) return;
  Reuse expected = Reuse::in_order;
  reuse_.compare_exchange_strong(expected, Reuse::needs_zeros);
}

}  // namespace ptxbind::detail
