#include "sim/driver/scheduler.hpp"

#include <algorithm>

#include "sim/driver/driver.hpp"

namespace ptxbind::sim {
namespace {

// Past this much queued work, all of it runs. A task counts 1, and staged bytes add to that.
constexpr std::size_t largest_backlog = 1024;
constexpr std::size_t staged_bytes_per_task = 64 * 1024;

constexpr auto capture_merge = static_cast<Status>(902);
constexpr auto capture_unmatched = static_cast<Status>(903);
constexpr auto capture_unjoined = static_cast<Status>(904);
constexpr auto capture_isolation = static_cast<Status>(905);
constexpr auto capture_wrong_thread = static_cast<Status>(908);

std::size_t weight_of(const SharedWork& work) {
  const Copy* copy = work ? std::get_if<Copy>(&work->what) : nullptr;
  return 1 + (copy != nullptr ? copy->staged.size() / staged_bytes_per_task : 0);
}

bool is_legacy(const Stream& stream) { return &stream == stream.context->legacy_stream.get(); }

bool are_ordered(const Stream& a, const Stream& b) {
  return &a != &b && a.context == b.context && a.is_blocking && b.is_blocking &&
         (is_legacy(a) || is_legacy(b));
}

bool is_ordered_with(const Capture& capture, const Stream& stream) {
  return std::ranges::any_of(capture.streams,
                             [&](const auto& member) { return are_ordered(*member, stream); });
}

void require_valid(const Capture& capture) {
  if (capture.is_invalidated)
    refuse(Status::capture_invalidated, "an earlier error spoiled the stream capture");
}

[[noreturn]] void spoil(Capture& capture, Status status, const char* reason) {
  capture.is_invalidated = true;
  refuse(status, "{}", reason);
}

/// Whether the origin's tail follows every captured node.
bool is_joined(const Capture& capture) {
  std::vector<bool> is_followed(capture.earlier_nodes, true);
  is_followed.resize(capture.dag.nodes.size());
  for (const std::size_t node : capture.origin->capture_tail) is_followed[node] = true;
  for (const Dag::Node& node : capture.dag.nodes) {
    for (const std::size_t earlier : node.after) is_followed[earlier] = true;
  }
  return std::ranges::count(is_followed, false) == 0;
}

bool is_reached(const Marker& marker) { return marker.stream->completed >= marker.position; }

/// Starts the dependent launches behind the kernel at the front, as far as each lets the next one go. They
/// go before that kernel's own work, since nothing promises that they see its writes until they have waited.
void start_dependents(Driver& driver, std::deque<Task>& queue) {
  if (kernel_of(queue.front().work) == nullptr) return;
  const auto end = queue.begin() + std::min(queue.size(), 1 + most_early_starts);
  for (auto task = queue.begin() + 1; task != end; ++task) {
    const KernelRun* kernel = kernel_of(task->work);
    if (kernel == nullptr || !kernel->is_dependent || !std::ranges::all_of(task->after, is_reached)) return;
    if (!task->early_start) task->early_start = start_early(driver, *kernel);
    if (!task->early_start || !task->early_start->has_signalled()) return;
  }
}

}  // namespace

void Scheduler::submit(Stream& stream, SharedWork work, Marker after) {
  if (stream.capture) return add_to_capture(stream, std::move(work));
  check_legacy_use(stream);
  Task task{std::move(work), {}};
  if (after.stream) task.after.push_back(std::move(after));
  for (const auto& other : busy_) {
    if (are_ordered(stream, *other)) task.after.push_back(other->end());
  }
  if (stream.queue.empty()) busy_.push_back(stream.shared_from_this());
  backlog_ += weight_of(task.work);
  stream.queue.push_back(std::move(task));
  if (backlog_ < largest_backlog) return;
  while (!busy_.empty()) run_to(busy_.back()->end());
}

void Scheduler::run_to(const Marker& marker) {
  if (!marker.stream) return;
  Stream& stream = *marker.stream;
  while (stream.completed < marker.position) {
    const Task& task = stream.queue.front();
    for (const Marker& earlier : task.after) run_to(earlier);
    try {
      if (task.work && !stream.context->fault) {
        start_dependents(driver_, stream.queue);
        perform(driver_, *task.work, task.early_start.get());
      }
    } catch (const Error& fault) {
      stream.context->fault = fault;
    } catch (const std::exception& problem) {
      stream.context->fault.emplace(fmt::format("the host could not run the work: {}", problem.what()),
                                    static_cast<int>(Status::launch_failed));
    }
    backlog_ -= weight_of(task.work);
    stream.queue.pop_front();
    ++stream.completed;
    if (stream.queue.empty()) std::erase(busy_, marker.stream);
  }
}

void Scheduler::drain(Stream& stream) {
  if (is_legacy(stream)) submit(stream, nullptr);
  run_to(stream.end());
}

// The stream that was started last goes first, which is the order least likely to hide a missing wait.
void Scheduler::drain(const Context& context) {
  for (const auto& stream : std::vector(busy_.rbegin(), busy_.rend())) {
    if (stream->context == &context) run_to(stream->end());
  }
}

void Scheduler::begin_capture(Stream& stream, int mode) {
  if (is_legacy(stream)) refuse(Status::capture_unsupported, "the legacy stream cannot be captured");
  if (stream.capture) refuse(Status::illegal_state, "the stream is already being captured");
  stream.capture =
      captures_.emplace_back(std::make_shared<Capture>(Capture{.origin = &stream,
                                                               .thread = std::this_thread::get_id(),
                                                               .mode = mode,
                                                               .streams = {stream.shared_from_this()}}));
}

Dag Scheduler::end_capture(Stream& stream) {
  const std::shared_ptr<Capture> capture = stream.capture;
  if (!capture) refuse(Status::illegal_state, "the stream is not being captured");
  if (capture->origin != &stream) spoil(*capture, capture_unmatched, "the capture began on another stream");
  const bool was_joined = is_joined(*capture);
  close(*capture);
  if (capture->mode != cuda::capture_mode_relaxed && capture->thread != std::this_thread::get_id())
    refuse(capture_wrong_thread, "the capture began on another thread");
  require_valid(*capture);
  if (!was_joined) refuse(capture_unjoined, "a stream that was forked in the capture was not joined");
  return std::move(capture->dag);
}

void Scheduler::close(Capture& capture) {
  for (const auto& member : std::exchange(capture.streams, {})) {
    member->capture.reset();
    member->capture_tail.clear();
  }
  std::erase_if(captures_, [&](const auto& other) { return other.get() == &capture; });
}

void Scheduler::abandon_captures(const Context& context) {
  for (const auto& capture : std::vector(captures_)) {
    if (capture->origin->context == &context) close(*capture);
  }
}

void Scheduler::abandon_capture_from(const Stream& origin) {
  if (const std::shared_ptr<Capture> capture = origin.capture; capture && capture->origin == &origin)
    close(*capture);
}

void Scheduler::add_to_capture(Stream& stream, SharedWork work) {
  require_valid(*stream.capture);
  auto& nodes = stream.capture->dag.nodes;
  Dag::Node node{std::move(work), std::exchange(stream.capture_tail, {nodes.size()})};
  if (const KernelRun* kernel = kernel_of(node.work); kernel != nullptr && kernel->is_dependent) {
    std::ranges::copy_if(node.after, std::back_inserter(node.overlaps),
                         [&](std::size_t earlier) { return kernel_of(nodes[earlier].work) != nullptr; });
  }
  nodes.push_back(std::move(node));
}

void Scheduler::join_capture(Stream& stream, const Event& event) {
  if (!event.capture_tail) {
    if (event.marker.stream)
      spoil(*stream.capture, capture_isolation, "a captured stream cannot wait for work outside its capture");
    return;
  }
  const std::shared_ptr<Capture> capture = event.capture.lock();
  if (!capture) refuse(Status::invalid_value, "the event was recorded in a capture that has ended");
  require_valid(*capture);
  if (is_legacy(stream)) spoil(*capture, Status::capture_implicit, "the legacy stream cannot join a capture");
  if (stream.capture && stream.capture != capture)
    spoil(*stream.capture, capture_merge, "two captures cannot be merged");
  if (!stream.capture) capture->streams.push_back(stream.shared_from_this());
  stream.capture = capture;
  for (const std::size_t node : *event.capture_tail) {
    if (std::ranges::count(stream.capture_tail, node) == 0) stream.capture_tail.push_back(node);
  }
}

template <class Predicate>
void Scheduler::spoil_captures(Status status, const char* reason, const Predicate& is_affected) {
  const auto affected =
      std::ranges::find_if(captures_, [&](const auto& capture) { return is_affected(*capture); });
  if (affected != captures_.end()) spoil(**affected, status, reason);
}

bool Scheduler::is_held_by_capture(const Stream& stream) const {
  return std::ranges::any_of(captures_,
                             [&](const auto& capture) { return is_ordered_with(*capture, stream); });
}

void Scheduler::check_legacy_use(const Stream& stream) {
  spoil_captures(Status::capture_implicit,
                 "the legacy stream cannot be used while a blocking stream is captured",
                 [&](const Capture& capture) { return is_ordered_with(capture, stream); });
}

void Scheduler::forbid_capture_of(Stream& stream) {
  if (stream.capture) spoil(*stream.capture, Status::capture_unsupported, "the stream is being captured");
  check_legacy_use(stream);
}

void Scheduler::forbid_capture_in(const Context& context) {
  spoil_captures(Status::capture_unsupported, "a stream of the context is being captured",
                 [&](const Capture& capture) { return capture.origin->context == &context; });
}

void Scheduler::forbid_unsafe_call(int thread_mode) {
  if (thread_mode == cuda::capture_mode_relaxed) return;
  spoil_captures(Status::capture_unsupported, "this call is not allowed during a stream capture",
                 [&](const Capture& capture) {
                   if (capture.thread == std::this_thread::get_id())
                     return capture.mode != cuda::capture_mode_relaxed;
                   return capture.mode == cuda::capture_mode_global &&
                          thread_mode == cuda::capture_mode_global;
                 });
}

}  // namespace ptxbind::sim
