// The graphs of calls with a key.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "batch/run.hpp"

namespace ptxbind::detail {

using OwnedGraph = Owned<cuda::Graph, &cuda::Api::cuGraphDestroy>;

class Captures {
 public:
  explicit Captures(const StreamState& stream) : stream_(stream) {}

  /// False on the legacy stream, which cannot be captured, and for a key that has failed to be.
  bool may_capture(std::string_view key) const {
    return stream_.bit() != legacy_bit && !refused_.contains(key);
  }

  /// Captures the call, unless it has been with these buffers. Valid until the next call; throws if that
  /// fails.
  cuda::Graph graph_of(const Run& run, const Note& note);

  /// Captures the call as nodes of `graph` that follow `after`, and gives the last of them.
  std::vector<cuda::GraphNode> capture_into(cuda::Graph graph, std::span<const cuda::GraphNode> after,
                                            const Run& run, const Note& note);

  const std::set<std::string, std::less<>>& refused() const { return refused_; }

 private:
  void capture(const Run& run, const Note& note, const std::function<void()>& begin,
               const std::function<void()>& before_end, cuda::Graph* graph);

  const StreamState& stream_;
  std::map<std::string, OwnedGraph, std::less<>> graphs_;  ///< by key and buffers
  std::set<std::string, std::less<>> refused_;
};

}  // namespace ptxbind::detail
