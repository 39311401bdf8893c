// Dependent launches start early on the simulator, so a kernel that waits too late gives a wrong result.
#include "raw_driver.hpp"
#include "support/test.hpp"

namespace ptxbind::test {
namespace {

enum class Way : std::uint8_t { stream, captured_graph, built_graph };

/// Bodies of kernels. Each thread has its own word at `%a` and at `%b`, and a register `%v`.
using Bodies = std::vector<std::string>;

const std::string wait = "griddepcontrol.wait;";
const std::string signal = "griddepcontrol.launch_dependents;";
const std::string write_7 = "st.global.u32 [%a], 7;";
const std::string read = "ld.global.u32 %v, [%a];";
const std::string report = "st.global.u32 [%b], %v;";

constexpr unsigned threads = 64;

/// Kernels in a row, each a dependent launch.
class Chain : Session {
 public:
  Chain(const Bodies& bodies, unsigned blocks) : blocks_(blocks) {
    for (const std::string& body : bodies) {
      const std::string ptx = R"(.version 7.8
        .target sm_90
        .address_size 64
        .entry k(.param .u64 a, .param .u64 b) {
          .reg .b64 %a, %b; .reg .b32 %i, %t, %v; .reg .pred %p;
          ld.param.u64 %a, [a];
          ld.param.u64 %b, [b];
          mov.u32 %i, %ctaid.x;
          mov.u32 %t, %tid.x;
          mad.lo.u32 %t, %i, 64, %t;
          mad.wide.u32 %a, %t, 4, %a;
          mad.wide.u32 %b, %t, 4, %b;)" +
                              body + "}";
      kernels_.push_back(kernel(load(ptx), "k"));
    }
  }

  /// The words at `%b`, which like those at `%a` start as 0.
  std::vector<int> run(Way way) {
    if (way == Way::stream) {
      launch_all();
    } else {
      cuda::GraphExec executable = nullptr;
      api.cuGraphInstantiateWithFlags(&executable, way == Way::captured_graph ? capture() : build(), 0);
      api.cuGraphLaunch(executable, stream_);
    }
    return download<int>(b_, blocks_ * threads, stream_);
  }

 private:
  void launch_all() {
    cuda::LaunchAttribute dependent{cuda::launch_dependent, {1}};
    const cuda::LaunchConfig config{{blocks_, 1, 1}, {threads, 1, 1}, 0, stream_, &dependent, 1};
    for (const cuda::Function function : kernels_)
      api.cuLaunchKernelEx(&config, function, arguments_, nullptr);
  }

  cuda::Graph capture() {
    cuda::Graph graph = nullptr;
    api.cuStreamBeginCapture(stream_, cuda::capture_mode_relaxed);
    launch_all();
    api.cuStreamEndCapture(stream_, &graph);
    return graph;
  }

  cuda::Graph build() {
    cuda::Graph graph = nullptr;
    api.cuGraphCreate(&graph, 0);
    cuda::GraphNode previous = nullptr;
    for (const cuda::Function function : kernels_) {
      const cuda::KernelNode parameters{function, {blocks_, 1, 1}, {threads, 1, 1}, 0, arguments_, nullptr};
      cuda::GraphNode node = nullptr;
      api.cuGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
      const cuda::GraphEdge edge{.from_port = cuda::edge_dependent_port, .type = cuda::edge_dependent_type};
      if (previous != nullptr) api.cuGraphAddDependencies(graph, &previous, &node, &edge, 1);
      previous = node;
    }
    return graph;
  }

  unsigned blocks_;
  std::vector<cuda::Function> kernels_;
  cuda::Stream stream_ = stream();
  cuda::Address a_ = upload(std::vector(blocks_ * threads, 0));
  cuda::Address b_ = upload(std::vector(blocks_ * threads, 0));
  void* arguments_[2] = {&a_, &b_};
};

void check_result(const Bodies& bodies, int expected, unsigned blocks = 3) {
  for (const Way way : {Way::stream, Way::captured_graph, Way::built_graph}) {
    CAPTURE(bodies, way);
    CHECK(Chain(bodies, blocks).run(way) == std::vector(blocks * threads, expected));
  }
}

}  // namespace

TEST_CASE("dependent launches that wait in time see all earlier writes") {
  check_result({write_7, wait + read + report}, 7);
  check_result({signal + write_7, wait + read + report}, 7);
  check_result({write_7, "setp.eq.u32 %p, %t, 5; @%p " + wait + "bar.sync 0;" + wait + read + report}, 7);
  // The kernel in the middle signals after its wait, or not at all, so the first has ended by then.
  check_result({write_7, wait + signal, read + wait + report}, 7);
  check_result({write_7, wait, read + wait + report}, 7);

  const std::string count = signal + wait + read + "add.u32 %v, %v, 1; st.global.u32 [%a], %v;" + report;
  check_result(Bodies(20, count), 20);
  check_result(Bodies(3, count), 3, 300);  // more blocks than the simulated device holds
}

TEST_CASE("a dependent launch that touches memory before its wait goes wrong") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  check_result({write_7, read + wait + report}, 0);
  check_result({write_7, read + report}, 0);
  check_result({read + report, write_7 + wait}, 7);
}

TEST_CASE("the wait does not hold back a non-coherent load") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  check_result({write_7, wait + "ld.global.nc.u32 %v, [%a];" + report}, 0);
}

TEST_CASE("a kernel that signals before its wait lets its successor overtake the kernel two back") {
  if (!in_child({"PTXBIND_DRIVER=sim"})) return;
  const std::string prefetch = read + wait + report;
  check_result({write_7, signal + wait, prefetch}, 0);
  check_result({write_7, signal + wait, signal + wait, prefetch}, 0);
  check_result({write_7, wait + signal, signal + wait, prefetch}, 7);
  // Every block must have signalled or exited.
  check_result({write_7, "setp.ne.u32 %p, %i, 1; @%p " + signal + wait, prefetch}, 7);
  check_result({write_7, "setp.ne.u32 %p, %i, 1; @%p exit;" + signal + wait, prefetch}, 0);
}

TEST_CASE("with overlap=0 each kernel starts after the last has ended") {
  if (!in_child({"PTXBIND_DRIVER=sim:overlap=0"})) return;
  check_result({write_7, read + wait + report}, 7);
}

}  // namespace ptxbind::test
