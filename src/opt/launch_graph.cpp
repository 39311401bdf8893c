#include "opt/launch_graph.hpp"

namespace ptxbind::opt {

ir::Stage stage_of(const Node& node) {
  ir::Stage stage{.kernel = node.facts->program, .shape = node.shape, .constants = node.constants};
  for (const Pointer& pointer : node.pointers)
    stage.pointers.emplace_back(pointer.binding).is_null = !pointer.is_used();
  for (const Parameter& parameter : node.parameters) stage.parameter_names.push_back(parameter.name);
  stage.is_aliasing_known = !node.barrier;
  return stage;
}

}  // namespace ptxbind::opt
