#include "batch/captures.hpp"

#include "dispatch/ordering.hpp"

namespace ptxbind::detail {

using driver::api;

namespace {
constexpr std::size_t most_graphs = 1024;
}

// On the batch's own stream and not a private one: a library such as cuFFT remembers the stream it was given.
void Captures::capture(const Run& run, const Note& note, const std::function<void()>& begin,
                       const std::function<void()>& before_end, cuda::Graph* graph) {
  Context& context = stream_.context();
  std::exception_ptr failure;
  cuda::Status status{};
  context.ordering().while_nobody_waits([&] {
    begin();
    const std::exception_ptr earlier = context.take_deferred();
    try {
      run.call_of(note)(stream_.native());
      context.rethrow_deferred();  // The call freed a buffer, which its graph would go on using.
      before_end();
    } catch (...) {
      failure = std::current_exception();
      context.take_deferred();
    }
    context.defer(earlier);
    status = api().cuStreamEndCapture.attempt(stream_.native(), graph);
  });
  if (!failure && status == cuda::Status::success) return;
  if (refused_.size() < most_graphs) refused_.emplace(run.key_of(note));
  if (failure) std::rethrow_exception(failure);
  driver::fail_with(status, "capturing a call");
}

cuda::Graph Captures::graph_of(const Run& run, const Note& note) {
  if (const auto known = graphs_.find(run.bytes_of(note)); known != graphs_.end()) return known->second.get();
  if (graphs_.size() >= most_graphs) graphs_.clear();
  const auto begin = [&] { api().cuStreamBeginCapture(stream_.native(), cuda::capture_mode_relaxed); };
  cuda::Graph captured = nullptr;
  try {
    capture(
        run, note, begin, [] {}, &captured);
  } catch (...) {
    const OwnedGraph unwanted(stream_.context(), captured);
    throw;
  }
  return graphs_.emplace(run.bytes_of(note), OwnedGraph(stream_.context(), captured)).first->second.get();
}

std::vector<cuda::GraphNode> Captures::capture_into(cuda::Graph graph, std::span<const cuda::GraphNode> after,
                                                    const Run& run, const Note& note) {
  const auto begin = [&] {
    api().cuStreamBeginCaptureToGraph(stream_.native(), graph, after.data(), nullptr, after.size(),
                                      cuda::capture_mode_relaxed);
  };
  std::vector<cuda::GraphNode> last;
  const auto take_tail = [&] {
    int status = 0;
    const cuda::GraphNode* tail = nullptr;
    std::size_t count = 0;
    api().cuStreamGetCaptureInfo(stream_.native(), &status, nullptr, nullptr, &tail, &count);
    last.assign(tail, tail + count);
  };
  capture(run, note, begin, take_tail, &graph);
  return last;
}

}  // namespace ptxbind::detail
