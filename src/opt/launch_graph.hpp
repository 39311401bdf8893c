// The optimiser's input: a sequence of launches and calls as plain values, with what each depends on.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/passes/cluster.hpp"
#include "opt/kernel_facts.hpp"

namespace ptxbind::opt {

/// A node's position in the program's order.
using NodeId = std::uint32_t;

struct Pointer {
  ir::Binding binding{};
  bool is_foreign = false;  ///< its extent is unknown, so `binding.buffer` means nothing
  bool may_be_end = false;  ///< of another buffer, if the work reaches back from it
  ir::AccessSet access{};   ///< given for a call, and found for a launch
  /// Its buffer has been dropped, so nothing reads it after the graph's last node.
  bool is_dead_after = false;

  bool is_used() const { return !binding.is_null && !access.is_empty(); }
};

struct Parameter {
  std::string name;
  std::size_t offset;  ///< in the bytes of all the nodes' arguments
  std::size_t size;
};

/// A launch, or another library's call.
struct Node {
  std::string name{};
  bool is_call = false;
  std::uint64_t kernel = 0;  ///< equal for launches of one kernel
  KernelSource source{};
  bool is_compiled = true;  ///< otherwise a schedule needs a kernel for it, even if no pass changes it
  ir::Shape shape{};
  std::uint32_t shared_bytes = 0;
  bool grid_varies = false;   ///< a schedule must serve other grids too
  bool block_varies = false;  ///< or other blocks or shared memory, so that nothing may rest on its shape
  std::vector<Parameter> parameters{};
  std::vector<Pointer> pointers{};
  std::vector<ir::Constant> constants{};  ///< what the caller will check before each launch

  /// What a call shares with other calls besides its buffers. Without a list, it may share anything.
  std::optional<std::vector<std::uint64_t>> library_state{};

  // Filled in by find_dependences().
  std::shared_ptr<const KernelFacts> facts{};  ///< null for a call
  std::vector<ir::Binding> variables{};        ///< of its module, for the last parameters of `facts->program`
  std::vector<NodeId> after{};
  std::optional<ir::Refusal> barrier{};  ///< why it keeps its place among all others
  std::optional<ir::Refusal> frozen{};   ///< why a launch may not be rewritten

  bool is_rewritable() const { return !is_call && !frozen; }
  bool has_shape_of(const Node& other) const {
    return shape == other.shape && shared_bytes == other.shared_bytes;
  }
};

struct LaunchGraph {
  std::vector<Node> nodes{};
  bool has_spans = false;  ///< some buffers are the program's promises, which a module's variable may lie in
};

/// A node that is rewritable, as the passes take it.
ir::Stage stage_of(const Node& node);

using Chains = std::vector<std::vector<NodeId>>;
std::vector<ir::Chain> stages_of(const LaunchGraph& graph, const Chains& chains);

}  // namespace ptxbind::opt
