// Where a buffer's memory comes from and goes back to: the driver, or a stream's temporaries.
#pragma once

#include <memory>

#include "dispatch/temporaries.hpp"

namespace ptxbind::detail {

/// New memory from the driver. If there is none left, that of temporaries and shadows is given back first.
std::shared_ptr<Allocation> allocate(Context& home, std::size_t bytes, MemoryKind kind);

/// The same, unless the stream that is likely to use it has dropped device memory that suits.
std::shared_ptr<Allocation> reuse_or_allocate(Context& home, std::size_t bytes);

/// While one is held, the buffers that only this stream has used go to it when they are dropped.
std::shared_ptr<Temporaries> temporaries_of(const StreamState& stream);

}  // namespace ptxbind::detail
