// When the driver may be called: not once the process has begun to exit,
// nor in a child forked after first use.
#pragma once

namespace ptxbind::driver {

/// Whether destructors must leave their driver objects to the operating system.
bool is_off_limits();

bool is_forked_child();

/// Runs `hook` when exit begins, before any static is destroyed; later hooks run first.
/// Not in a forked child.
void at_exit(void (*hook)());

/// For after a call that may have compiled. The driver opens its compiler late, and exit() from another
/// thread than the main one would otherwise destroy that compiler's statics before our
/// hooks had stopped using it.
void renew_exit_watch();

/// Call it before work goes to the background, where the compiler could be opened just as the process exits.
void open_compiler();

/// Starts to watch for fork and exit. `in_child` runs in each child.
void watch_process(void (*in_child)());

}  // namespace ptxbind::driver
