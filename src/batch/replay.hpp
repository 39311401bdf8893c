// A schedule as an executable graph, patched to each run's arguments.
#pragma once

#include <vector>

#include "batch/captures.hpp"
#include "batch/schedule.hpp"

namespace ptxbind::detail {

class Replay {
 public:
  explicit Replay(Schedule schedule)
      : schedule_(std::move(schedule)), is_rewritten_(schedule_.is_rewritten()) {}

  const Schedule& schedule() const { return schedule_; }
  bool is_rewritten() const { return is_rewritten_; }

  /// Builds or patches the graph, and queues nothing. After a failure it starts afresh.
  void prepare(const Run& run, Context& context, Captures& captures);

  void start(const StreamState& stream);

 private:
  struct Node {
    cuda::Function function = nullptr;  ///< null for a call
    Shape shape;
    std::vector<std::byte> bytes;
    std::vector<void*> arguments;
    std::vector<ArgumentCopy> copies;
    cuda::GraphNode handle = nullptr;

    /// Takes the run's values, and tells whether any differed.
    bool update(const Run& run, const ir::Extents& grid);
    cuda::KernelNode parameters();
  };

  void build(const Run& run, Context& context, Captures& captures);
  void patch(const Run& run, Captures& captures);
  void add_to_graph(std::size_t step, const Run& run, Captures& captures);

  Schedule schedule_;
  bool is_rewritten_;
  std::vector<Node> nodes_;
  OwnedGraph graph_;  ///< patching needs the nodes of the graph that the executable came from
  Owned<cuda::GraphExec, &cuda::Api::cuGraphExecDestroy> executable_;  ///< none for a single step
};

}  // namespace ptxbind::detail
