#include "opt/launch_graph.hpp"

namespace ptxbind::opt {

ir::Stage stage_of(const Node& node) {
  ir::Stage stage{.kernel = node.facts->program, .shape = node.shape, .constants = node.constants};
  for (const Pointer& pointer : node.pointers)
    stage.pointers.emplace_back(pointer.binding).is_null = !pointer.is_used();
  stage.pointers.insert(stage.pointers.end(), node.variables.begin(), node.variables.end());
  for (const Parameter& parameter : node.parameters) stage.parameter_names.push_back(parameter.name);
  stage.is_aliasing_known = !node.barrier;
  return stage;
}

std::vector<ir::Chain> stages_of(const LaunchGraph& graph, const Chains& chains) {
  std::vector<ir::Chain> all;
  for (const std::vector<NodeId>& chain : chains) {
    ir::Chain& stages = all.emplace_back();
    for (const NodeId node : chain) stages.push_back(stage_of(graph.nodes[node]));
  }
  return all;
}

}  // namespace ptxbind::opt
