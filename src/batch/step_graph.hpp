// Consecutive steps of a schedule as one executable graph, patched to each run's arguments.
// Even a single step gets one: launching it takes the host half as long as launching the kernel.
#pragma once

#include <span>
#include <vector>

#include "batch/keyed_calls.hpp"
#include "batch/schedule.hpp"

namespace ptxbind::detail {

class StepGraph {
 public:
  /// `first` is the position of `steps` in their schedule. What they follow before that, the stream orders.
  StepGraph(std::span<const Step> steps, std::size_t first) : steps_(steps), first_(first) {}

  std::span<const Step> steps() const { return steps_; }

  /// Builds or patches the graph, and queues nothing. After a failure it must not be used again.
  void prepare(const Run& run, Context& context, KeyedCalls& calls);

  void start(const StreamState& stream) const;

 private:
  struct Node {
    cuda::Function function = nullptr;  ///< null for a call
    Shape shape;
    std::vector<std::byte> bytes;
    std::vector<void*> arguments;
    std::vector<ArgumentCopy> copies;
    std::vector<cuda::GraphNode> handles;  ///< one, but for an inlined call: its last nodes
    bool allows_early_start = true;        ///< of the step after it

    /// Takes the run's values, and tells whether any differed.
    bool update(const Run& run, const Step& step);
    cuda::KernelNode parameters();
  };

  void build(const Run& run, Context& context, KeyedCalls& calls);
  void patch(const Run& run, KeyedCalls& calls);
  void add_to_graph(const Step& step, Node& node, const Run& run, KeyedCalls& calls);

  std::span<const Step> steps_;
  std::size_t first_;
  std::vector<Node> nodes_;
  OwnedGraph graph_;  ///< patching needs the nodes of the graph that the executable came from
  OwnedExecutable executable_;
};

}  // namespace ptxbind::detail
