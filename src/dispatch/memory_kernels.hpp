// Copies and fills as kernels, so that a batch can merge, fuse and overlap them like any launch.
#pragma once

#include <cstddef>

#include <ptxbind/memory.hpp>

namespace ptxbind::detail {

// Both return false, having queued nothing, where no kernel suits or the driver may not compile PTX.

bool copy_by_kernel(QueueState& queue, const Memory& to, const Memory& from, std::size_t element_size);

/// `element` repeats every `period` bytes.
bool fill_by_kernel(QueueState& queue, const Memory& to, const void* element, std::size_t element_size,
                    std::size_t period);

}  // namespace ptxbind::detail
