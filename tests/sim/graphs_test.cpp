// Graphs and stream capture, on the simulator and on a GPU.
#include <functional>
#include <set>

#include "sample_kernels.hpp"
#include "support/test.hpp"

namespace ptxbind::test {
namespace {

using cuda::Status;

struct GraphSession : Session {
  cuda::Function append = kernel(load(sample_kernels()), "append");
  cuda::Address number = upload<int>({0});
  cuda::Stream main = stream();
  int digit = 0;
  void* arguments[2] = {&number, &digit};

  cuda::KernelNode appending(int value) {
    digit = value;
    return {append, {1, 1, 1}, {1, 1, 1}, 0, arguments, nullptr};
  }

  cuda::Graph empty_graph() const {
    cuda::Graph graph = nullptr;
    api.cuGraphCreate(&graph, 0);
    return graph;
  }

  cuda::GraphNode add(cuda::Graph graph, int value, const std::vector<cuda::GraphNode>& after = {}) {
    const cuda::KernelNode parameters = appending(value);
    cuda::GraphNode node = nullptr;
    api.cuGraphAddKernelNode(&node, graph, after.data(), after.size(), &parameters);
    return node;
  }

  cuda::GraphExec instantiate(cuda::Graph graph) const {
    cuda::GraphExec executable = nullptr;
    api.cuGraphInstantiateWithFlags(&executable, graph, 0);
    return executable;
  }

  /// The digits so far. Starts the number again.
  int take_number() const {
    const int value = download<int>(number, 1, main)[0];
    api.cuMemsetD32Async(number, 0, 1, main);
    return value;
  }

  Status end_capture() const {
    cuda::Graph graph = nullptr;
    return api.cuStreamEndCapture.attempt(main, &graph);
  }
};

}  // namespace

TEST_CASE_METHOD(GraphSession, "a capture with a fork and a join replays") {
  const cuda::Stream side = stream();
  const cuda::Event signal = event();
  api.cuStreamBeginCapture(main, cuda::capture_mode_global);
  api.cuMemsetD32Async(number, 7, 1, main);
  api.cuEventRecord(signal, main);
  api.cuStreamWaitEvent(side, signal, 0);
  launch(append, {.stream = side}, number, 8);
  api.cuEventRecord(signal, side);
  api.cuStreamWaitEvent(main, signal, 0);
  launch(append, {.stream = main}, number, 9);
  cuda::Graph graph = nullptr;
  api.cuStreamEndCapture(main, &graph);

  std::size_t nodes = 0;
  api.cuGraphGetNodes(graph, nullptr, &nodes);
  CHECK(nodes == 3);
  CHECK(take_number() == 0);
  api.cuGraphLaunch(instantiate(graph), main);
  CHECK(take_number() == 789);
}

TEST_CASE_METHOD(GraphSession, "new parameters affect later launches only") {
  const cuda::Graph graph = empty_graph();
  const cuda::GraphNode node = add(graph, 2, {add(graph, 1)});
  const cuda::GraphExec executable = instantiate(graph);
  api.cuGraphLaunch(executable, main);
  const cuda::KernelNode changed = appending(3);
  api.cuGraphExecKernelNodeSetParams(executable, node, &changed);
  api.cuGraphLaunch(executable, main);
  api.cuGraphLaunch(instantiate(graph), main);
  CHECK(take_number() == 121312);
}

TEST_CASE_METHOD(GraphSession, "a child graph is replaced only by one of its shape") {
  const cuda::Graph graph = empty_graph();
  const cuda::Graph child = empty_graph();
  const cuda::Graph replacement = empty_graph();
  add(child, 1);
  const cuda::GraphNode last = add(replacement, 2);
  cuda::GraphNode node = nullptr;
  api.cuGraphAddChildGraphNode(&node, graph, nullptr, 0, child);
  const cuda::GraphExec executable = instantiate(graph);
  api.cuGraphLaunch(executable, main);
  api.cuGraphExecChildGraphNodeSetParams(executable, node, replacement);
  api.cuGraphLaunch(executable, main);
  CHECK(take_number() == 12);
  add(replacement, 3, {last});
  CHECK(api.cuGraphExecChildGraphNodeSetParams.attempt(executable, node, replacement) ==
        Status::graph_update_failure);
}

TEST_CASE_METHOD(GraphSession, "a graph with a cycle is not instantiated") {
  const cuda::Graph graph = empty_graph();
  const cuda::GraphNode first = add(graph, 1);
  const cuda::GraphNode second = add(graph, 2, {first});
  api.cuGraphAddDependencies(graph, &second, &first, nullptr, 1);
  cuda::GraphExec executable = nullptr;
  CHECK(api.cuGraphInstantiateWithFlags.attempt(&executable, graph, 0) == Status::invalid_value);
}

TEST_CASE_METHOD(GraphSession, "calls that a capture forbids spoil it") {
  const cuda::Stream other = stream();
  const cuda::Event recorded = event();
  const cuda::GraphExec executable = instantiate(empty_graph());
  api.cuEventRecord(recorded, other);
  cuda::Address address = 0;
  const std::pair<std::function<Status()>, int> calls[] = {
      {[&] { return api.cuStreamSynchronize.attempt(main); }, 900},
      {[&] { return api.cuStreamQuery.attempt(main); }, 900},
      {[&] { return api.cuCtxSynchronize.attempt(); }, 900},
      {[&] { return api.cuMemAlloc.attempt(&address, 4); }, 900},
      {[&] { return api.cuStreamSynchronize.attempt(other); }, 900},
      {[&] { return api.cuEventSynchronize.attempt(recorded); }, 900},
      {[&] { return api.cuGraphLaunch.attempt(executable, main); }, 900},
      {[&] { return api.cuStreamWaitEvent.attempt(main, recorded, 0); }, 905},
  };
  for (std::size_t i = 0; i < std::size(calls); ++i) {
    INFO("call " << i);
    api.cuStreamBeginCapture(main, cuda::capture_mode_global);
    CHECK(static_cast<int>(calls[i].first()) == calls[i].second);
    CHECK(launch(append, {.stream = main}, number, 1) == Status::capture_invalidated);
    CHECK(end_capture() == Status::capture_invalidated);
  }
}

TEST_CASE_METHOD(GraphSession, "a capture is begun once, joined and ended where it began") {
  const cuda::Stream side = stream();
  const cuda::Event signal = event();
  CHECK(end_capture() == Status::illegal_state);
  api.cuStreamBeginCapture(main, cuda::capture_mode_global);
  CHECK(api.cuStreamBeginCapture.attempt(main, cuda::capture_mode_global) == Status::illegal_state);
  api.cuEventRecord(signal, main);
  api.cuStreamWaitEvent(side, signal, 0);
  launch(append, {.stream = side}, number, 1);
  CHECK(static_cast<int>(end_capture()) == 904);
}

TEST_CASE_METHOD(GraphSession, "an event that was recorded in a capture cannot be waited for") {
  const cuda::Event signal = event();
  api.cuStreamBeginCapture(main, cuda::capture_mode_relaxed);
  launch(append, {.stream = main}, number, 1);
  api.cuEventRecord(signal, main);
  CHECK(end_capture() == Status::success);
  CHECK(api.cuEventQuery.attempt(signal) == Status::invalid_value);
  CHECK(api.cuStreamWaitEvent.attempt(main, signal, 0) == Status::invalid_value);

  api.cuStreamBeginCapture(main, cuda::capture_mode_relaxed);
  api.cuEventRecord(signal, main);
  CHECK(static_cast<int>(api.cuEventQuery.attempt(signal)) == 907);
  CHECK(end_capture() == Status::capture_invalidated);
}

TEST_CASE_METHOD(GraphSession, "a captured copy reads host memory at each launch") {
  void* pinned = nullptr;
  api.cuMemHostAlloc(&pinned, sizeof(int), 0);
  api.cuStreamBeginCapture(main, cuda::capture_mode_global);
  api.cuMemcpyHtoDAsync(number, pinned, sizeof(int), main);
  cuda::Graph graph = nullptr;
  api.cuStreamEndCapture(main, &graph);
  const cuda::GraphExec executable = instantiate(graph);
  *static_cast<int*>(pinned) = 5;
  api.cuGraphLaunch(executable, main);
  CHECK(take_number() == 5);
  if (on_real_gpu()) return;

  api.cuMemFreeHost(pinned);
  api.cuGraphLaunch(executable, main);
  CHECK_THAT(detail_of(api, api.cuCtxSynchronize.attempt()), mentions("is in the freed 4-byte buffer"));
}

TEST_CASE_METHOD(GraphSession, "a relaxed thread may allocate during a capture") {
  api.cuStreamBeginCapture(main, cuda::capture_mode_global);
  int mode = cuda::capture_mode_relaxed;
  api.cuThreadExchangeStreamCaptureMode(&mode);
  const cuda::Address address = upload<int>({1});
  CHECK(api.cuMemFree.attempt(address) == Status::success);
  api.cuThreadExchangeStreamCaptureMode(&mode);
  CHECK(end_capture() == Status::success);
}

TEST_CASE_METHOD(GraphSession, "the legacy stream stays out of captures") {
  CHECK(api.cuStreamBeginCapture.attempt(nullptr, cuda::capture_mode_global) == Status::capture_unsupported);
  main = stream(0);
  api.cuStreamBeginCapture(main, cuda::capture_mode_global);
  int status = 0;
  CHECK(api.cuStreamIsCapturing.attempt(nullptr, &status) == Status::capture_implicit);
  CHECK(launch(append, {}, number, 1) == Status::capture_implicit);
  CHECK(end_capture() == Status::capture_invalidated);
}

TEST_CASE_METHOD(GraphSession, "the simulator runs unordered nodes in every order") {
  SKIP_UNLESS(!on_real_gpu(), "needs the simulator");
  const cuda::Graph graph = empty_graph();
  const cuda::GraphNode first = add(graph, 1);
  add(graph, 5, {add(graph, 2, {first}), add(graph, 3, {first}), add(graph, 4, {first})});
  const cuda::GraphExec executable = instantiate(graph);
  std::set<int> orders;
  for (int i = 0; i < 200; ++i) {
    api.cuGraphLaunch(executable, main);
    orders.insert(take_number());
  }
  CHECK(orders == std::set{12345, 12435, 13245, 13425, 14235, 14325});
}

}  // namespace ptxbind::test
