#include "steps.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>

#include "base/fail.hpp"
#include "driver/api.hpp"

namespace ptxbind::bench {
namespace {

// A plan takes about 100 replays to tune, and a step on a pool of buffers may go through several plans in
// turn.
constexpr int steps_to_settle_a_part = 250;
constexpr double seconds_a_sample = 0.01;

float dt_of(int step) { return 1e-3F + 1e-6F * static_cast<float>(step % 100); }

void run_step(const Program& program, const Destination& destination, int step) {
  for (std::size_t i = 0; i < program.parts.size(); ++i) {
    if (i > 0) program.read();
    program.parts[i](destination, dt_of(step));
  }
  if (destination.batch != nullptr) destination.batch->submit();
}

std::vector<float> result_of(const Program& program, const Destination& destination) {
  program.reset();
  for (int i = 0; i < steps_to_settle_a_part * static_cast<int>(program.parts.size()); ++i) {
    run_step(program, destination, i);
    if (destination.batch != nullptr) destination.batch->wait_for_compiler();
  }
  return program.result();
}

}  // namespace

CapturedGraph::CapturedGraph(const Stream& stream, const std::function<void()>& work) : stream_(stream) {
  cuda::Graph graph = nullptr;
  driver::api().cuStreamBeginCapture(stream.native(), cuda::capture_mode_relaxed);
  work();
  driver::api().cuStreamEndCapture(stream.native(), &graph);
  driver::api().cuGraphInstantiateWithFlags(&executable_, graph, 0);
  driver::api().cuGraphDestroy(graph);
}

CapturedGraph::~CapturedGraph() { driver::api().cuGraphExecDestroy.attempt(executable_); }

void CapturedGraph::launch() const { driver::api().cuGraphLaunch(executable_, stream_.native()); }

void compare_steps(const std::string& name, const Program& program, const Stream& stream,
                   const std::vector<Rival>& others) {
  Batch batch(stream);
  const std::vector<float> expected = result_of(program, {stream});
  const auto check_result = [&](const Destination& destination) {
    if (std::memcmp(expected.data(), result_of(program, destination).data(),
                    expected.size() * sizeof(float)) != 0) {
      fail("{}: the batch's result differs", name);
    }
  };
  check_result({stream, &batch});

  std::deque<CapturedGraph> graphs;
  for (const auto& part : program.parts) graphs.emplace_back(stream, [&] { part({stream}, dt_of(0)); });
  int step = 0;
  std::vector<Rival> rivals{{"plain launches", [&] { run_step(program, {stream}, ++step); }},
                            {"captured graph",
                             [&] {
                               for (const CapturedGraph& graph : graphs) {
                                 if (&graph != &graphs.front()) program.read();
                                 graph.launch();
                               }
                             }},
                            {"batch", [&] {
                               run_step(program, {stream, &batch}, ++step);
                             }}};
  Batch early(stream);
  if (program.read) {
    check_result({stream, &early, true});
    rivals.push_back({"batch, submitting early", [&] { run_step(program, {stream, &early, true}, ++step); }});
  }
  rivals.insert(rivals.end(), others.begin(), others.end());

  const auto time = [&](const Rival& rival, int steps, bool waits) {
    return seconds_of([&] {
             for (int i = 0; i < steps; ++i) {
               rival.step();
               if (waits) stream.synchronize();
             }
             stream.synchronize();
           }) /
           steps;
  };
  const int steps = std::max(static_cast<int>(seconds_a_sample / time(rivals.front(), 5, false)), 10);
  for (const bool waits : {false, true}) {
    std::vector<Contender> contenders;
    contenders.reserve(rivals.size());
    for (const Rival& rival : rivals)
      contenders.push_back({rival.name, [&] { return time(rival, steps, waits) * 1e6; }});
    const std::vector<double> times = compare(name + (waits ? ", waiting" : ""), contenders, 9, "us");
    if (!waits) count_gain(name.substr(0, name.find(',')), times[1] / times[2]);
  }
  if (std::getenv("PTXBIND_BENCH_EXPLAIN") == nullptr) return;
  for (const auto& part : program.parts) {
    part({stream, &batch}, dt_of(0));
    batch.submit();
    fmt::print(stderr, "{}\n{}", name, batch.explain());
  }
}

}  // namespace ptxbind::bench
