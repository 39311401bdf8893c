#pragma once

#include "ir/result.hpp"
#include "ir/syntax/module.hpp"

namespace ptxbind::ir {

/// When a kernel lets its successor begin to launch. An early signal hides more latency, but with many small
/// blocks the waiting successor takes room from them.
enum class Signal : bool { at_exit, early };

/// The kernel, fit to be launched before its predecessor ends, on compute capability 9.0 and later. Every
/// thread waits for the predecessor before it touches memory or exits. Name and parameters stay as they are.
///
/// Refuses a kernel with its own `griddepcontrol` or an instruction that is not known to obey the wait, and
/// one for a target before sm_70 whose threads may rely on a warp's running in step.
Result<Module> allow_dependent_launch(Module kernel, Signal signal);

}  // namespace ptxbind::ir
