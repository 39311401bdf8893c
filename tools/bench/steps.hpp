// Times one step of a program as plain launches, as a captured graph and as a batch.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <ptxbind/ptxbind.hpp>

#include "base/cuda_types.hpp"
#include "bench.hpp"

namespace ptxbind::bench {

/// Where a step puts its work.
struct Destination {
  const Stream& stream;
  Batch* batch = nullptr;
  bool submits_early = false;

  /// Where a program that has just waited would submit, so that the GPU works while the host notes the rest.
  void pause() const {
    if (submits_early) batch->submit();
  }

  operator Queue() const { return batch != nullptr ? Queue(*batch) : Queue(stream); }
};

struct Program {
  /// The parts of a step. The host reads a value between each two.
  std::vector<std::function<void(const Destination&, float dt)>> parts;
  std::function<void()> read{};

  std::function<void()> reset;
  std::function<std::vector<float>()> result;
};

/// A stream's work, captured and instantiated once.
class CapturedGraph {
 public:
  CapturedGraph(const Stream& stream, const std::function<void()>& work);
  CapturedGraph(const CapturedGraph&) = delete;
  CapturedGraph& operator=(const CapturedGraph&) = delete;
  ~CapturedGraph();

  void launch() const;

 private:
  Stream stream_;
  cuda::GraphExec executable_ = nullptr;
};

struct Rival {
  std::string name;
  std::function<void()> step;
};

/// Reports microseconds a step, running free and with a host wait after each. `dt` changes every step, but
/// for the graph. Throws if the batch's result differs from that of plain launches.
void compare_steps(const std::string& name, const Program& program, const Stream& stream,
                   const std::vector<Rival>& others = {});

}  // namespace ptxbind::bench
