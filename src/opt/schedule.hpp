// The optimiser's output: one way to carry out a launch graph.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ir/passes/fusion.hpp"
#include "opt/launch_graph.hpp"
#include "opt/remark.hpp"
#include "opt/strategy.hpp"
#include "opt/variant.hpp"

namespace ptxbind::opt {

/// One text is one object within a Scheduler's schedules.
struct RewrittenKernel {
  std::string ptx;
  std::string symbol;
  std::string log;  ///< what each pass did
};

/// Bytes of the nodes' arguments that a rewritten kernel takes.
struct ArgumentCopy {
  std::size_t from;
  std::size_t to;
  std::size_t size;
};

/// An argument that is the place in which a buffer's contents are not: its shadow, or else itself.
struct ShadowArgument {
  std::uint32_t tag;  ///< of a pointer to the buffer
  std::size_t to;
};

struct Arguments {
  std::vector<std::size_t> offsets{};  ///< of each parameter
  std::vector<std::byte> initial{};    ///< with what does not come from the nodes
  std::vector<ArgumentCopy> copies{};
  std::vector<ShadowArgument> shadows{};
};

/// The nodes that one launch or call does the work of.
struct Cluster {
  /// The nodes of a chain are fused in its order, and the chains are merged.
  std::vector<std::vector<NodeId>> chains{};
  std::vector<std::uint32_t> after{};  ///< earlier clusters
  std::string title{};                 ///< `3 x madd2`
  std::vector<Remark> remarks{};
  Variant variant{};
  bool is_large = false;  ///< as one of its nodes is, so that it is worth timing by itself

  /// Null for a single node as it is. The members below then mean nothing.
  std::shared_ptr<const RewrittenKernel> kernel{};
  Arguments arguments{};
  std::optional<ir::Shape> shape{};        ///< where it is not whatever the first node is launched with
  std::vector<ir::Apart> guards{};         ///< what must hold at each launch
  std::vector<std::uint32_t> unwritten{};  ///< the tags of pointers whose stores may have been dropped
  std::vector<ir::Binding> shadowed{};  ///< its scratch memory: it writes these buffers to their other places
  bool waits_itself = false;            ///< for a single earlier cluster, so that it can be launched early

  NodeId first() const { return chains.front().front(); }

  /// Only the last launch of a chain can need dynamic shared memory, and all chains need the same.
  NodeId last() const { return chains.front().back(); }

  bool was_refused(std::string_view pass) const;
  std::vector<NodeId> nodes() const;  ///< in the program's order
};

struct Schedule {
  Strategy strategy{};
  std::vector<Cluster> clusters{};    ///< each after all that it depends on
  bool is_chosen_by_cluster = false;  ///< so that `strategy` tells only how the clusters are linked

  bool is_rewritten() const;
};

std::string name_of(const Schedule& schedule);

bool is_same_launch(const Cluster& first, const Cluster& second);
bool do_same_work(const Schedule& first, const Schedule& second);

/// The node as it is.
Cluster plain_cluster(const LaunchGraph& graph, NodeId node);

/// Gives each cluster the fewest predecessors that keep its nodes' order.
void connect(Schedule& schedule, const LaunchGraph& graph);

/// Replaces a rewritten cluster by its nodes wherever `check` refuses it, and then connects the clusters.
void settle(Schedule& schedule, const LaunchGraph& graph,
            const std::function<std::optional<ir::Refusal>(const Cluster&)>& check);

}  // namespace ptxbind::opt
