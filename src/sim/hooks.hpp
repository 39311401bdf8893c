// What the simulator exports besides the driver's calls, for tests and benchmarks. Find them with dlsym.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {

/// Makes this thread's `nth` driver call from now (1 is the next) return `status` and do nothing. 0 disarms.
/// cuGetErrorString does not count.
void ptxbind_sim_fail_call(unsigned nth, int status);

/// The name of the call that failed since this thread's last `ptxbind_sim_fail_call`; null if none has.
const char* ptxbind_sim_failed_call();

/// Live allocations, modules, streams, events, graphs, executables, linkers and textures, in all contexts.
std::size_t ptxbind_sim_live_objects();

/// Calls made by all threads of `name` (`cuMemAlloc`, without `_v2`), or of any name if it is null.
std::uint64_t ptxbind_sim_call_count(const char* name);

/// PTX instructions run so far, counted once for each thread that reached them.
std::uint64_t ptxbind_sim_thread_instructions();
}
