#include "batch/captures.hpp"

namespace ptxbind::detail {

using driver::api;

namespace {
constexpr std::size_t most_graphs = 1024;
}

// On the batch's own stream and not a private one: a library such as cuFFT remembers the stream it was given.
OwnedGraph Captures::capture(const Action& call) const {
  api().cuStreamBeginCapture(stream_.native(), cuda::capture_mode_relaxed);
  std::exception_ptr failure;
  try {
    call(stream_.native());
  } catch (...) {
    failure = std::current_exception();
  }
  cuda::Graph captured = nullptr;
  const cuda::Status status = api().cuStreamEndCapture.attempt(stream_.native(), &captured);
  OwnedGraph graph(stream_.context(), captured);
  if (failure) std::rethrow_exception(failure);
  if (status != cuda::Status::success) driver::fail_with(status, "capturing a call");
  return graph;
}

cuda::Graph Captures::graph_of(const Run& run, const Note& note) {
  if (const auto known = graphs_.find(run.bytes_of(note)); known != graphs_.end()) return known->second.get();
  if (graphs_.size() >= most_graphs) graphs_.clear();
  try {
    return graphs_.emplace(run.bytes_of(note), capture(run.call_of(note))).first->second.get();
  } catch (...) {
    if (refused_.size() < most_graphs) refused_.emplace(run.key_of(note));
    throw;
  }
}

}  // namespace ptxbind::detail
