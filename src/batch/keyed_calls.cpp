#include "batch/keyed_calls.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "base/fail.hpp"
#include "dispatch/capture_lock.hpp"

namespace ptxbind::detail {
namespace {

using driver::api;

constexpr std::size_t submits_that_must_agree = 3;

// In relaxed mode a call could allocate and free unseen, and its graph would go on using the memory.
constexpr int call_capture_mode = cuda::capture_mode_thread_local;

// Past these, all is forgotten and learnt again.
constexpr std::size_t most_keys = 4096;
constexpr std::size_t most_captures = 1024;

// A submit with a new capture runs without its plan. A key may have a run of them, and then one in a while.
constexpr int full_credit = 1024;
constexpr int cost_of_new_capture = 32;

// Checking a trusted key costs a run its plan.
bool is_time_to_check(std::size_t submits) {
  return submits == 256 || submits == 1024 || submits % 4096 == 0;
}

/// Libraries such as cuFFT pass structs whose padding holds whatever was on the stack, and then no two
/// captures would be equal.
[[gnu::noinline]] void clear_stack() {
  char below[32 << 10];
  explicit_bzero(below, sizeof below);
}

}  // namespace

bool KeyedCalls::admit(std::string_view key, std::size_t submit) {
  const bool is_first_of_submit = std::exchange(last_admitted_submit_, submit) != submit;
  if (is_first_of_submit && (keys_.size() >= most_keys || captures_.size() >= most_captures)) {
    captures_.clear();
    if (keys_.size() >= most_keys) keys_.clear();
  }
  auto known = keys_.find(key);
  if (known == keys_.end()) {
    const char* refusal = stream_.is_default()
                              ? "is on the legacy stream, which CUDA cannot capture (give the batch a Stream)"
                          : !api().cuFuncGetParamInfo ? "cannot be checked by a driver before CUDA 12.4"
                                                      : nullptr;
    known =
        keys_
            .emplace(
                key,
                Key{.first_submit = submit, .last_submit = submit, .credit = full_credit, .refusal = refusal})
            .first;
  }
  Key& state = known->second;
  if (std::exchange(state.last_submit, submit) != submit) {
    state.credit = std::min(state.credit + 1, full_credit);
    if (is_time_to_check(++state.submits)) state.is_trusted = false;
  }
  return state.refusal == nullptr && state.first_submit != submit;
}

void KeyedCalls::forget(std::string_view key) {
  if (const auto known = keys_.find(key); known != keys_.end()) keys_.erase(known);
  std::erase_if(captures_,
                [&](const auto& capture) { return capture.first.substr(0, capture.second.key_size) == key; });
}

bool KeyedCalls::is_trusted(const Run& run, const Note& note) {
  const Key& key = key_of(run, note);
  const auto capture = captures_.find(run.bytes_of(note));
  if (capture == captures_.end()) return false;
  if (!capture->second.work.memory.has_been_freed()) return key.is_trusted && key.refusal == nullptr;
  captures_.erase(capture);
  return false;
}

bool KeyedCalls::can_replay(const Run& run) {
  return std::ranges::all_of(
      run.notes(), [&](const Note& note) { return note.kernel != nullptr || is_trusted(run, note); });
}

/// Runs the call on a stream that is being captured, and ends the capture. False if that failed.
bool KeyedCalls::record(const Run& run, const Note& note, const std::function<void()>& before_end,
                        cuda::Graph* graph) {
  bool is_complete = true;
  try {
    const driver::CaptureMode<call_capture_mode> strict;
    clear_stack();
    run.call_of(note)(stream_.native());
    before_end();
  } catch (...) {
    is_complete = false;  // If it is more than the capture's failure, the plain call will throw it again.
  }
  return api().cuStreamEndCapture.attempt(stream_.native(), graph) == cuda::Status::success && is_complete;
}

bool KeyedCalls::run_once(const Capture& capture) {
  if (capture.work.nodes == 0) return true;
  cuda::GraphExec made = nullptr;
  if (!capture.work.can_run_once ||
      api().cuGraphInstantiateWithFlags.attempt(&made, capture.graph.get(), 0) != cuda::Status::success)
    return false;
  const OwnedExecutable executable(stream_.context(), made);
  api().cuGraphLaunch(made, stream_.native());
  return true;
}

void KeyedCalls::learn(Key& key, std::string_view variant, Capture capture) {
  const std::size_t submit = capture.last_submit;
  const auto known = captures_.find(variant);
  if (capture.work.refusal != nullptr) {
    key.refusal = capture.work.refusal;
  } else if (known == captures_.end()) {
    captures_.emplace(variant, std::move(capture));
    if (std::exchange(key.last_new_capture, submit) != submit && (key.credit -= cost_of_new_capture) < 0)
      key.refusal = "has buffers or values that do not repeat";
  } else if (known->second.work.contents != capture.work.contents) {
    key.refusal = "queues different work each time, so it depends on something that is not in its key";
    // Not an error, since the difference may be no more than the padding in a library's struct.
    if (key.has_been_trusted)
      std::fprintf(
          stderr,
          "ptxbind: call %.*s %s. Its replays may have used old values; it now runs at every submit\n",
          static_cast<int>(capture.key_size), variant.data(), key.refusal);
  } else if (std::exchange(known->second.last_submit, submit) != submit) {
    key.is_trusted = ++known->second.agreeing_submits >= submits_that_must_agree;
    key.has_been_trusted |= key.is_trusted;
  }
}

// The capture is on the batch's own stream and not a private one: a library remembers the stream that it was
// given, and may have been given it long before.
void KeyedCalls::run_and_learn(const Run& run, const Note& note, std::size_t submit) {
  Key& key = key_of(run, note);
  Capture capture{.last_submit = submit, .key_size = note.key_size};
  if (key.refusal == nullptr && !is_trusted(run, note)) {
    const CallCapture lock(stream_.context());
    if (lock.may_begin()) {
      api().cuStreamBeginCapture(stream_.native(), call_capture_mode);
      cuda::Graph graph = nullptr;
      const bool is_recorded = record(
          run, note, [] {}, &graph);
      capture.graph = {stream_.context(), graph};
      if (!is_recorded || lock.is_spoiled()) key.refusal = "could not be captured";
    }
  }
  if (key.refusal == nullptr && capture.graph) {
    capture.work = examine_capture(capture.graph.get());
    if (run_once(capture)) return learn(key, run.bytes_of(note), std::move(capture));
    key.refusal = capture.work.refusal != nullptr ? capture.work.refusal : "could not be captured";
  }
  run.call_of(note)(stream_.native());
}

void KeyedCalls::update(cuda::GraphExec executable, cuda::GraphNode node, const Run& run, const Note& note) {
  const cuda::Status status =
      api().cuGraphExecChildGraphNodeSetParams.attempt(executable, node, graph_of(run, note));
  if (status == cuda::Status::success) return;
  key_of(run, note).refusal = "queues other kinds of work when its buffers change";
  driver::fail_with(status, "updating a call's graph");
}

std::vector<cuda::GraphNode> KeyedCalls::capture_into(OwnedGraph& target,
                                                      std::span<const cuda::GraphNode> after, const Run& run,
                                                      const Note& note) {
  const CallCapture lock(stream_.context());
  if (!lock.may_begin()) return {};
  cuda::Graph graph = target.get();
  const std::vector<cuda::GraphNode> earlier_roots = roots_of(graph);
  // It follows nothing as yet. A kernel that opts in to dependent launch would get an edge that lets it start
  // early, and may then read what our rewritten kernel, or the one before that, has not yet written.
  api().cuStreamBeginCaptureToGraph(stream_.native(), graph, nullptr, nullptr, 0, call_capture_mode);
  std::vector<cuda::GraphNode> last;
  const auto take_tail = [&] {
    int status = 0;
    const cuda::GraphNode* tail = nullptr;
    std::size_t count = 0;
    api().cuStreamGetCaptureInfo(stream_.native(), &status, nullptr, nullptr, &tail, &count);
    last.assign(tail, tail + count);
  };
  if (cuda::Graph same = nullptr; !record(run, note, take_tail, &same) || lock.is_spoiled() || last.empty()) {
    if (same == nullptr) target.disown();  // The driver destroys the graph of a capture that was spoiled.
    key_of(run, note).refusal = "could not be captured";
    fail("call {} could not be captured", run.key_of(note));
  }
  for (cuda::GraphNode first : roots_of(graph)) {
    if (std::ranges::count(earlier_roots, first) != 0) continue;
    for (cuda::GraphNode earlier : after) api().cuGraphAddDependencies(graph, &earlier, &first, nullptr, 1);
  }
  return last;
}

std::map<std::string, std::string> KeyedCalls::refusals() const {
  std::map<std::string, std::string> reasons;
  for (const auto& [name, key] : keys_) {
    if (key.refusal != nullptr) reasons[name] = key.refusal;
  }
  return reasons;
}

}  // namespace ptxbind::detail
