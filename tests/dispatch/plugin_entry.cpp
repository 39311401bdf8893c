#include "plugin.hpp"

/// Leaves its launch in flight, or noted, for the plug-in to be closed under it.
extern "C" void run_plugin(ptxbind::Buffer<int>& out, ptxbind::Queue queue) {
  kernels::init(ptxbind::Launch{}.on(queue), out);
}
