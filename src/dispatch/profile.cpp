#include "dispatch/profile.hpp"

#include <bit>
#include <deque>
#include <map>

#ifdef PTXBIND_WITH_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

#include <ptxbind/diagnose.hpp>

#include "base/immortal.hpp"
#include "base/settings.hpp"
#include "dispatch/loaded_kernel.hpp"
#include "dispatch/stream_state.hpp"
#include "dispatch/time_log.hpp"

namespace ptxbind::detail {
namespace {

using driver::api;

constexpr std::size_t launches_between_collections = 256;
constexpr std::size_t few_in_flight = 16;
constexpr std::size_t most_in_flight = 16384;

// Elapsed times are floats: measured from an origin older than this they would lose nanoseconds.
constexpr float oldest_origin_ms = 100;

bool is_synchronous() {
  static const bool synchronous = is_turned_on("PTXBIND_SYNC");
  return synchronous;
}

class NvtxRange {
 public:
#ifdef PTXBIND_WITH_NVTX
  explicit NvtxRange(const std::string& name) { nvtxRangePushA(name.c_str()); }
  ~NvtxRange() { nvtxRangePop(); }
#else
  explicit NvtxRange(const std::string& /*name*/) {}
#endif
};

struct Interval {
  std::size_t kernel;
  int stream;
  OwnedEvent start;
  OwnedEvent end;
};

/// One context's launches whose time is not yet known.
struct Timeline {
  std::deque<Interval> in_flight;
  std::vector<OwnedEvent> spare_events;
  OwnedEvent origin;
  double origin_ms = 0;
};

class Profiler {
 public:
  Profiler() {
    driver::at_exit([] { immortal<Profiler>().report(); });
  }

  void launch(const LoadedKernel& kernel, const Shape& shape, const StreamState& stream, void** arguments) {
    Context& context = stream.context().home();
    const std::lock_guard lock(mutex_);
    Timeline& timeline = timelines_[&context];
    Interval interval{0, std::countr_zero(stream.bit()), take_event(context, timeline),
                      take_event(context, timeline)};
    api().cuEventRecord(interval.start.get(), stream.native());
    kernel.launch(shape, stream.native(), arguments);
    api().cuEventRecord(interval.end.get(), stream.native());
    interval.kernel = log_.count_launch(kernel.name());
    timeline.in_flight.push_back(std::move(interval));
    if (timeline.in_flight.size() > most_in_flight)
      api().cuEventSynchronize(timeline.in_flight.front().end.get());
    // Without exit handlers any launch may be the last that we see.
    const std::size_t waiting = timeline.in_flight.size();
    if (waiting % launches_between_collections == 0 || (may_end_unseen_ && waiting <= few_in_flight))
      collect_locked(context);
    if (may_end_unseen_) log_.save();
  }

  void collect(Context& context) {
    const std::lock_guard lock(mutex_);
    collect_locked(context);
  }

  void report_after_exit() {
    const std::lock_guard lock(mutex_);
    log_.report_after_exit();
    may_end_unseen_ = true;
  }

  std::vector<KernelTime> totals() {
    const std::lock_guard lock(mutex_);
    return log_.totals();
  }

 private:
  static OwnedEvent take_event(Context& context, Timeline& timeline) {
    if (timeline.spare_events.empty()) return create_event(context, 0);
    OwnedEvent event = std::move(timeline.spare_events.back());
    timeline.spare_events.pop_back();
    return event;
  }

  static float between(const OwnedEvent& start, const OwnedEvent& end) {
    float milliseconds = 0;
    api().cuEventElapsedTime(&milliseconds, start.get(), end.get());
    return milliseconds;
  }

  void collect_locked(Context& context) {
    Timeline& timeline = timelines_[&context];
    std::erase_if(timeline.in_flight, [&](Interval& interval) {
      if (api().cuEventQuery.attempt(interval.end.get()) != cuda::Status::success) return false;
      const float since_origin = timeline.origin ? between(timeline.origin, interval.start) : 0;
      log_.add({interval.kernel, context.device().ordinal, interval.stream, timeline.origin_ms + since_origin,
                between(interval.start, interval.end)});
      if (!timeline.origin || since_origin > oldest_origin_ms) {
        timeline.origin_ms += since_origin;
        std::swap(timeline.origin, interval.start);
      }
      if (interval.start) timeline.spare_events.push_back(std::move(interval.start));
      timeline.spare_events.push_back(std::move(interval.end));
      return true;
    });
    log_.save();
  }

  void report() {
    const std::lock_guard lock(mutex_);
    log_.report();
  }

  std::mutex mutex_;
  std::map<Context*, Timeline> timelines_;
  TimeLog log_{setting("PTXBIND_PROFILE")};
  bool may_end_unseen_ = false;
};

void wait_and_blame(const StreamState& stream, const std::string& culprit) {
  if (const auto status = api().cuStreamSynchronize.attempt(stream.native());
      status != cuda::Status::success) {
    driver::fail_with(status, culprit);
  }
}

}  // namespace

bool read_tracing_settings() { return is_synchronous() || is_turned_on("PTXBIND_PROFILE"); }

void launch_traced(const LoadedKernel& kernel, const Shape& shape, const StreamState& stream,
                   void** arguments) {
  const NvtxRange range(kernel.name());
  const driver::RelaxedCapture relaxed;
  if (driver::is_capturing(stream.native())) return kernel.launch(shape, stream.native(), arguments);
  if (is_synchronous()) wait_and_blame(stream, "work before the launch of " + kernel.name());
  immortal<Profiler>().launch(kernel, shape, stream, arguments);
  if (!is_synchronous()) return;
  wait_and_blame(stream, "kernel " + kernel.name());
  collect_times(stream.context());
}

void report_after_exit() {
  if (is_tracing()) immortal<Profiler>().report_after_exit();
}

void collect_times(Context& context) { immortal<Profiler>().collect(context.home()); }

}  // namespace ptxbind::detail

std::vector<ptxbind::KernelTime> ptxbind::kernel_times() {
  return detail::is_tracing() ? immortal<detail::Profiler>().totals() : std::vector<KernelTime>{};
}
