#include "harness/recording.hpp"

#include "base/fail.hpp"
#include "driver/api.hpp"

namespace ptxbind::bench {

using driver::api;

Recording::Recording(const Stream& stream, std::span<std::byte> pinned)
    : stream_(stream.native()), pinned_(pinned) {
  begin_capture();
}

Recording::~Recording() {
  for (const Part& part : parts_) {
    if (part.graph != nullptr) api().cuGraphExecDestroy.attempt(part.graph);
  }
}

void Recording::begin_capture() { api().cuStreamBeginCapture(stream_, cuda::capture_mode_relaxed); }

Recording::Part& Recording::end_capture() {
  cuda::Graph graph = nullptr;
  std::size_t nodes = 0;
  api().cuStreamEndCapture(stream_, &graph);
  api().cuGraphGetNodes(graph, nullptr, &nodes);
  Part& part = parts_.emplace_back();
  if (nodes > 0) api().cuGraphInstantiateWithFlags(&part.graph, graph, 0);
  api().cuGraphDestroy(graph);
  return part;
}

std::span<const std::byte> Recording::read(const std::vector<Slice<const std::byte>>& slices) {
  Part& part = end_capture();
  std::size_t bytes = 0;
  for (const auto& slice : slices) {
    part.reads.push_back({reinterpret_cast<cuda::Address>(slice.data()), slice.size()});
    bytes += slice.size();
  }
  if (bytes > pinned_.size()) fail("a step reads {} bytes at once, of at most {}", bytes, pinned_.size());
  run(part);
  begin_capture();
  return pinned_.first(bytes);
}

void Recording::finish() { run(end_capture()); }

void Recording::run(const Part& part) const {
  if (part.graph != nullptr) api().cuGraphLaunch(part.graph, stream_);
  std::byte* to = pinned_.data();
  for (const Copy& copy : part.reads) {
    api().cuMemcpyDtoHAsync(to, copy.from, copy.bytes, stream_);
    to += copy.bytes;
  }
  if (!part.reads.empty()) api().cuStreamSynchronize(stream_);
}

void Recording::replay() const {
  for (const Part& part : parts_) run(part);
}

}  // namespace ptxbind::bench
