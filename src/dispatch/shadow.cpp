#include "dispatch/shadow.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "base/immortal.hpp"
#include "dispatch/capture_lock.hpp"
#include "dispatch/host_wait.hpp"
#include "dispatch/stream_registry.hpp"

namespace ptxbind::detail {
namespace {

using driver::api;

// A use may submit the notes before it, after it has recalled the contents. So that submit must bring them
// home, and only a later one may leave them away.
constexpr int calm_submits_to_stay = 3;

constexpr std::size_t device_bytes_for_each_left_free = 4;

struct AllShadows {
  std::mutex mutex;
  std::vector<std::weak_ptr<Shadow>> shadows;
};

}  // namespace

Shadow::Shadow(const StreamState& stream, const AddressRange& home)
    : context_(stream.context().home()),
      home_(home),
      stream_(stream.bit()),
      stream_serial_(stream.serial()),
      ordered_serial_(stream.is_ordered_with_default() ? default_stream(stream.context()).serial() : 0) {}

std::shared_ptr<Shadow> Shadow::make(const StreamState& stream, const AddressRange& home) {
  auto made = std::make_shared<Shadow>(stream, home);
  auto& all = immortal<AllShadows>();
  const std::lock_guard lock(all.mutex);
  std::erase_if(all.shadows, std::mem_fn(&std::weak_ptr<Shadow>::expired));
  all.shadows.push_back(made);
  has_made_any = true;
  return made;
}

std::vector<std::shared_ptr<Shadow>> Shadow::all_of(const Context& context) {
  auto& all = immortal<AllShadows>();
  const std::lock_guard lock(all.mutex);
  std::vector<std::shared_ptr<Shadow>> found;
  for (const auto& each : all.shadows) {
    if (auto shadow = each.lock(); shadow && &shadow->context_ == &context)
      found.push_back(std::move(shadow));
  }
  return found;
}

void Shadow::yield_all_to(const StreamState& stream) {
  for (const auto& shadow : all_of(stream.context().home())) {
    // A call with a key promises to leave it alone, and the rest of the run has its present address.
    if (shadow->is_in_own_submit()) continue;
    shadow->is_in_order(stream) ? shadow->recall() : shadow->retire();
  }
}

bool Shadow::release_all(const Context& context) {
  bool has_freed = false;
  for (const auto& shadow : all_of(context)) has_freed |= shadow->release();
  return has_freed;
}

bool Shadow::is_to_spare(std::size_t bytes) {
  std::size_t free = 0;
  std::size_t total = 0;
  return api().cuMemGetInfo.attempt(&free, &total) == cuda::Status::success &&
         free >= bytes + total / device_bytes_for_each_left_free;
}

std::uint64_t Shadow::enter(const StreamState& stream, std::uint64_t submit) {
  std::unique_lock lock(mutex_);
  if (is_away_ && (stream.serial() != stream_serial_ || calm_submits_ < calm_submits_to_stay)) {
    lock.unlock();
    recall();
    lock.lock();
  }
  ++visitors_;
  if (stream.serial() == stream_serial_ && std::exchange(last_submit_, submit) != submit)
    calm_submits_ = std::min(calm_submits_ + 1, calm_submits_to_stay);
  return is_away_ ? memory_.get() : home_.begin;
}

void Shadow::leave() {
  const std::lock_guard lock(mutex_);
  --visitors_;
}

bool Shadow::reserve() {
  const std::lock_guard lock(mutex_);
  if (is_retired_) return false;
  if (!memory_) {
    const std::size_t bytes = home_.end - home_.begin;
    cuda::Address address = 0;
    if (!is_to_spare(bytes) || api().cuMemAlloc.attempt(&address, bytes) != cuda::Status::success)
      return false;
    memory_ = {context_, address};
  }
  may_be_in_use_ = true;
  return true;
}

std::uint64_t Shadow::other_place() {
  const std::lock_guard lock(mutex_);
  return is_away_ ? home_.begin : memory_.get();
}

bool Shadow::is_in_order(const StreamState& stream) const {
  return stream.serial() == stream_serial_ || stream.serial() == ordered_serial_;
}

bool Shadow::is_in_own_submit() {
  const std::lock_guard lock(mutex_);
  return visitors_ > 0 && PendingWork::is_within_submit();
}

void Shadow::copy_home(cuda::Stream stream) const {
  api().cuMemcpyAsync(home_.begin, memory_.get(), home_.end - home_.begin, stream);
}

std::uint64_t Shadow::swap(const StreamState& stream, bool may_stay) {
  const std::lock_guard lock(mutex_);
  is_away_ = !is_away_;
  if (is_away_ && (!may_stay || calm_submits_ < calm_submits_to_stay)) {
    copy_home(stream.native());
    is_away_ = false;
  }
  return is_away_ ? memory_.get() : home_.begin;
}

void Shadow::recall() {
  std::unique_lock lock(mutex_);
  for (calm_submits_ = 0; is_away_; calm_submits_ = 0) {
    lock.unlock();
    wait_for_streams(context_, stream_);
    lock.lock();
    if (!is_away_ || calm_submits_ > 0) continue;  // Another thread has submitted more work meanwhile.
    transfer_unordered(context_, [&](cuda::Stream stream) { copy_home(stream); });
    is_away_ = false;
  }
}

void Shadow::admit(const QueueState& queue) {
  if (!is_in_order(*queue.stream)) return retire();
  admit_thread();
  if (queue.recorder == nullptr || PendingWork::is_within_submit()) recall();
}

/// One thread's work could land between another's kernel and the copy home.
void Shadow::admit_thread() {
  const ThreadNumber own = this_thread_number();
  ThreadNumber known = thread_.load(std::memory_order_relaxed);
  if (known != own && (known != 0 || !thread_.compare_exchange_strong(known, own))) retire();
}

void Shadow::retire() {
  std::unique_lock lock(mutex_);
  is_retired_ = true;
  if (!may_be_in_use_) return;
  lock.unlock();
  wait_for_streams(context_, stream_);
  release();
  lock.lock();
  may_be_in_use_ = is_away_;
}

bool Shadow::release() {
  if (is_in_own_submit()) return false;
  recall();
  std::unique_lock lock(mutex_);
  if (!memory_ || is_away_ || visitors_ > 0) return false;
  const OwnedDeviceMemory unused = std::move(memory_);
  lock.unlock();
  context_.clean_up([&] { wait_to_free(context_, {.users = stream_}); });
  return true;
}

void Shadow::abandon() {
  std::unique_lock lock(mutex_);
  is_away_ = false;
  const OwnedDeviceMemory unused = std::move(memory_);
  lock.unlock();
}

}  // namespace ptxbind::detail
