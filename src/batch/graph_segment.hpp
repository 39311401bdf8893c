// Consecutive clusters of a schedule as one executable graph, patched to each run's arguments.
// Even a single cluster gets one: launching it takes the host half as long as launching the kernel.
#pragma once

#include <span>
#include <vector>

#include "batch/keyed_calls.hpp"
#include "batch/loaded_schedule.hpp"

namespace ptxbind::detail {

class GraphSegment {
 public:
  /// What its clusters follow before `first`, the stream orders.
  GraphSegment(const LoadedSchedule& schedule, std::size_t first, std::size_t count)
      : schedule_(schedule), first_(first), count_(count) {}

  std::span<const opt::Cluster> clusters() const {
    return std::span(schedule_.clusters).subspan(first_, count_);
  }

  /// Builds or patches the graph, and queues nothing. After a failure it must not be used again.
  void prepare(const Run& run, Context& context, KeyedCalls& calls);

  void start(const StreamState& stream) const;

 private:
  /// A cluster as the driver has it.
  struct Entry {
    std::uint32_t note = 0;             ///< its first
    cuda::Function function = nullptr;  ///< null for a call
    Shape shape;
    bool has_fixed_shape = false;
    bool is_inlined = false;
    bool allows_early_start = true;  ///< of the cluster after it
    std::vector<std::byte> bytes;
    std::vector<void*> arguments;
    std::vector<opt::ArgumentCopy> copies;
    std::vector<cuda::GraphNode> handles;  ///< one, but for an inlined call: its last nodes

    /// Takes the run's values, and tells whether any differed.
    bool update(const Run& run);
    cuda::KernelNode parameters();
  };

  void add_entry(std::size_t index, const Run& run);
  void add_to_graph(const opt::Cluster& cluster, Entry& entry, const Run& run, KeyedCalls& calls);
  void patch(const Run& run, KeyedCalls& calls);

  const LoadedSchedule& schedule_;
  std::size_t first_;
  std::size_t count_;
  std::vector<Entry> entries_;
  OwnedGraph graph_;  ///< patching needs the nodes of the graph that the executable came from
  OwnedExecutable executable_;
};

}  // namespace ptxbind::detail
