// Copies and fills as kernels, so that a batch can merge, fuse and overlap them like any launch.
// The driver's own calls do the work until a schedule is compiled, so the caller never waits for that.
#pragma once

#include <cstddef>

#include <ptxbind/memory.hpp>

#include "base/cuda_types.hpp"

namespace ptxbind::detail {

/// The fewest bytes, a power of two, whose repetition is the element; else the element's size.
std::size_t period_of(const void* element, std::size_t size);

/// Whether the driver can fill memory from that address on with a pattern of `period` bytes.
bool suits_memset(cuda::Address to, std::size_t period);
void memset_by_driver(cuda::Address to, std::size_t bytes, const void* pattern, std::size_t period,
                      cuda::Stream stream);

// These return false, having queued nothing, where no kernel suits.

bool copy_by_kernel(QueueState& queue, const Memory& to, const Memory& from, std::size_t element_size);
bool upload_by_kernel(QueueState& queue, const Memory& to, const void* from);

/// `element` repeats every `period` bytes.
/// What the driver cannot do gets a kernel at once, in a batch or not.
bool fill_by_kernel(QueueState& queue, const Memory& to, const void* element, std::size_t element_size,
                    std::size_t period);

}  // namespace ptxbind::detail
