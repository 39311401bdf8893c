#include "dispatch/capture_lock.hpp"

namespace ptxbind::detail {
namespace {

struct CaptureLock {
  static constexpr ContextPart slot = ContextPart::capture_lock;
  explicit CaptureLock(Context& /*home*/) {}

  std::shared_mutex mutex;
};

std::shared_mutex& mutex_of(const Context& context) { return context.home().part<CaptureLock>().mutex; }

}  // namespace

CallCapture::CallCapture(const Context& context) {
  if (spoil()) return;
  lock_ = std::unique_lock(mutex_of(context), std::try_to_lock);
  if (may_begin()) active_ = this;
}

CallCapture::~CallCapture() {
  if (may_begin()) active_ = nullptr;
}

bool CallCapture::spoil() {
  if (is_active()) active_->is_spoiled_ = true;
  return is_active();
}

CapturesHeldOff hold_off_captures(const Context& context) {
  refuse_wait_in_capture();
  return CapturesHeldOff(mutex_of(context));
}

void refuse_wait_in_capture() {
  if (CallCapture::spoil()) throw Error("a call that is being captured cannot wait");
}

}  // namespace ptxbind::detail
