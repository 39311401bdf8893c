// Stream capture.
#include "sim/driver/entry.hpp"
#include "sim/driver/node_handle.hpp"

namespace ptxbind::sim {
namespace {

void require_capture_mode(int mode) {
  if (mode < cuda::capture_mode_global || mode > cuda::capture_mode_relaxed)
    refuse(Status::invalid_value, "there is no capture mode {}", mode);
}

int capture_status(const Driver& driver, const Stream& stream) {
  if (driver.scheduler.is_held_by_capture(stream)) {
    refuse(Status::capture_implicit, "a stream that is ordered with the legacy one is being captured");
  }
  if (!stream.capture) return cuda::capture_status_none;
  return stream.capture->is_invalidated ? cuda::capture_status_invalidated : cuda::capture_status_active;
}

}  // namespace

extern "C" {

Status cuStreamIsCapturing(cuda::Stream stream, int* status) {
  return serve(Call::cuStreamIsCapturing,
               [&](Driver& driver) { required(status) = capture_status(driver, driver.stream(stream)); });
}

Status cuStreamGetCaptureInfo_v2(cuda::Stream stream, int* status, std::uint64_t* id, cuda::Graph* graph,
                                 const cuda::GraphNode** tail, std::size_t* tail_count) {
  return serve(Call::cuStreamGetCaptureInfo, [&](Driver& driver) {
    const Stream& asked = driver.stream(stream);
    if ((required(status) = capture_status(driver, asked)) != cuda::capture_status_active) return;
    Capture& capture = *asked.capture;
    capture.reported_tail.clear();
    for (const std::size_t node : asked.capture_tail)
      capture.reported_tail.push_back(node_handle(capture.graph, node));
    if (id != nullptr) *id = reinterpret_cast<std::uintptr_t>(capture.graph);
    if (graph != nullptr) *graph = capture.graph;
    if (tail != nullptr) *tail = capture.reported_tail.data();
    if (tail_count != nullptr) *tail_count = capture.reported_tail.size();
  });
}

Status cuStreamBeginCapture_v2(cuda::Stream stream, int mode) {
  return serve(Call::cuStreamBeginCapture, [&](Driver& driver) {
    require_capture_mode(mode);
    Stream& origin = driver.stream(stream);
    driver.scheduler.begin_capture(origin, mode);
    origin.capture->graph = driver.graphs.add(Graph{});
  });
}

Status cuStreamBeginCaptureToGraph(cuda::Stream stream, cuda::Graph graph, const cuda::GraphNode* after,
                                   const cuda::GraphEdge* /*edges*/, std::size_t count, int mode) {
  return serve(Call::cuStreamBeginCaptureToGraph, [&](Driver& driver) {
    require_capture_mode(mode);
    const Dag& dag = driver.graphs[graph].dag;
    std::vector<std::size_t> tail;
    for (std::size_t i = 0; i < count; ++i) tail.push_back(index_of((&required(after))[i], graph, dag));
    Stream& origin = driver.stream(stream);
    driver.scheduler.begin_capture(origin, mode);
    origin.capture->graph = graph;
    origin.capture->owns_graph = false;
    origin.capture->dag.nodes = dag.nodes;
    origin.capture->earlier_nodes = dag.nodes.size();
    origin.capture_tail = std::move(tail);
  });
}

Status cuStreamEndCapture(cuda::Stream stream, cuda::Graph* graph) {
  return serve(Call::cuStreamEndCapture, [&](Driver& driver) {
    if (graph != nullptr) *graph = nullptr;
    Stream& origin = driver.stream(stream);
    const std::shared_ptr<const Capture> capture = origin.capture;
    try {
      Dag dag = driver.scheduler.end_capture(origin);
      driver.graphs[capture->graph].dag.nodes = std::move(dag.nodes);
    } catch (...) {
      if (capture && !origin.capture) driver.graphs.remove(capture->graph);
      throw;
    }
    if (graph != nullptr) {
      *graph = capture->graph;
    } else if (capture->owns_graph) {
      driver.graphs.remove(capture->graph);
    }
  });
}

Status cuThreadExchangeStreamCaptureMode(int* mode) {
  return serve(Call::cuThreadExchangeStreamCaptureMode, [&](Driver& /*driver*/) {
    require_capture_mode(required(mode));
    std::swap(*mode, host_thread().capture_mode);
  });
}
}

}  // namespace ptxbind::sim
