// Copies and fills as kernels, so that a batch can merge, fuse and overlap them like any launch.
#pragma once

#include <cstddef>

#include <ptxbind/memory.hpp>

namespace ptxbind::detail {

/// Outside a batch the driver does most of this work, and loads no module for it. See LoadGate.
enum class Loading : bool { if_safe, at_once };

// Both return false, having queued nothing, where no kernel suits or none can be loaded now.

bool copy_by_kernel(QueueState& queue, const Memory& to, const Memory& from, std::size_t element_size);

/// `element` repeats every `period` bytes.
bool upload_by_kernel(QueueState& queue, const Memory& to, const void* from);
bool fill_by_kernel(QueueState& queue, const Memory& to, const void* element, std::size_t element_size,
                    std::size_t period, Loading loading);

}  // namespace ptxbind::detail
