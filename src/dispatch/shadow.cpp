#include "dispatch/shadow.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "base/immortal.hpp"
#include "dispatch/capture_lock.hpp"
#include "dispatch/host_wait.hpp"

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

std::shared_ptr<Shadow> Shadow::make(Context& context, const AddressRange& home) {
  auto made = std::make_shared<Shadow>(context, home);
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

void Shadow::recall_all(const Context& context) {
  for (const auto& shadow : all_of(context)) shadow->recall();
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
  if (is_away_ && (user_ != stream.bit() || calm_submits_ < calm_submits_to_stay)) {
    lock.unlock();
    recall();
    lock.lock();
  }
  ++visitors_;
  if (std::exchange(last_submit_, submit) != submit)
    calm_submits_ = std::min(calm_submits_ + 1, calm_submits_to_stay);
  return is_away_ ? memory_.get() : home_.begin;
}

void Shadow::leave() {
  const std::lock_guard lock(mutex_);
  --visitors_;
}

std::optional<std::uint64_t> Shadow::reserve() {
  const std::lock_guard lock(mutex_);
  if (!memory_) {
    const std::size_t bytes = home_.end - home_.begin;
    cuda::Address address = 0;
    if (!is_to_spare(bytes) || api().cuMemAlloc.attempt(&address, bytes) != cuda::Status::success)
      return std::nullopt;
    memory_ = {context_, address};
  }
  return is_away_ ? home_.begin : memory_.get();
}

void Shadow::copy_home(cuda::Stream stream) const {
  api().cuMemcpyAsync(home_.begin, memory_.get(), home_.end - home_.begin, stream);
}

std::uint64_t Shadow::swap(const StreamState& stream, bool may_stay) {
  const std::lock_guard lock(mutex_);
  user_ = stream.bit();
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
    const Usage usage{.users = user_};
    lock.unlock();
    const ContextScope scope(context_);
    const driver::RelaxedCapture relaxed;
    refuse_wait_in_capture();
    wait_to_free(context_, usage);
    lock.lock();
    if (!is_away_ || calm_submits_ > 0) continue;  // Another thread has submitted more work meanwhile.
    transfer_unordered(context_, [&](cuda::Stream stream) { copy_home(stream); });
    is_away_ = false;
  }
}

bool Shadow::release() {
  std::unique_lock lock(mutex_);
  if (visitors_ > 0 && PendingWork::is_within_submit()) return false;
  lock.unlock();
  recall();
  lock.lock();
  if (!memory_ || is_away_ || visitors_ > 0) return false;
  const OwnedDeviceMemory unused = std::move(memory_);
  const Usage usage{.users = user_};
  lock.unlock();
  context_.clean_up([&] { wait_to_free(context_, usage); });
  return true;
}

void Shadow::abandon() {
  std::unique_lock lock(mutex_);
  is_away_ = false;
  const OwnedDeviceMemory unused = std::move(memory_);
  lock.unlock();
}

}  // namespace ptxbind::detail
