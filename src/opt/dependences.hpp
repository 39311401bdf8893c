#pragma once

#include "opt/launch_graph.hpp"

namespace ptxbind::opt {

/// Finds what each node reads and writes, and from that the nodes that it must follow.
void find_dependences(LaunchGraph& graph);

}  // namespace ptxbind::opt
