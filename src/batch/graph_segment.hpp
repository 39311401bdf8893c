// Consecutive clusters of a schedule as one executable graph, patched to each run's arguments.
// Even a single cluster gets one: launching it takes the host half as long as launching the kernel.
#pragma once

#include <array>
#include <map>
#include <optional>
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
  void prepare(Run& run, const StreamState& stream, KeyedCalls& calls);

  /// The last segment also carries the run's polled reads.
  void start(Run& run, const StreamState& stream) const;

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
    std::span<const std::size_t> offsets;
    std::vector<opt::ArgumentCopy> copies;
    std::span<const opt::ShadowArgument> shadows;
    std::vector<cuda::GraphNode> handles;  ///< one, but for an inlined call: its last nodes
    CapturedMemory memory;                 ///< of a call

    /// Takes the run's values, and tells whether any differed.
    bool update(const Run& run);
    cuda::KernelNode parameters(std::vector<void*>& arguments);
  };

  /// What a graph's nodes hold.
  struct Values {
    std::vector<Entry> entries;
    ReadLaunch reads;

    bool has_freed_memory() const;
  };

  /// Patching needs the nodes of the graph that an executable came from.
  struct Source {
    OwnedGraph graph;
    Values values;
    cuda::GraphNode read_node = nullptr;
    std::optional<std::size_t> reads_follow{};  ///< this many clusters
    std::optional<std::size_t> read_after{};    ///< the one cluster that it waits for; it stands in for that
  };

  struct Instance {
    Source* source;
    Values values;
    OwnedExecutable executable;
    std::uint64_t address_hash = 0;
  };

  std::optional<std::size_t> place_reads(const Run& run, const StreamState& stream) const;
  void build(Source& source, Run& run, Context& context, KeyedCalls& calls);
  Entry make_entry(std::size_t index, const Run& run) const;
  void add_to_graph(Source& source, std::size_t index, const Run& run, KeyedCalls& calls);
  void add_reads(Source& source, const Run& run, const Context& context) const;

  /// False if the graph that it needs uses memory that has been freed.
  bool choose_instance(Source& source, std::uint64_t address_hash, Context& context);
  void patch(Instance& instance, Run& run, const Context& context, KeyedCalls& calls);

  const LoadedSchedule& schedule_;
  std::size_t first_;
  std::size_t count_;
  std::map<std::optional<std::size_t>, Source> sources_;  ///< by the place of the reads

  // A program that swaps its buffers at each step gets an instance for each choice, and needs no patching.
  std::vector<Instance> instances_;
  std::size_t current_ = 0;
  std::array<std::uint64_t, 16> replaced_hashes_{};
  std::size_t replacements_ = 0;
  std::vector<void*> arguments_;
};

}  // namespace ptxbind::detail
