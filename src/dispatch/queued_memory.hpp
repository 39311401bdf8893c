#pragma once

#include <cstddef>

#include "base/cuda_types.hpp"
#include "dispatch/queue_state.hpp"

namespace ptxbind::detail {

/// Queues an upload to a module's variable, which any kernel and any other code may use.
void upload_to_variable(QueueState& queue, cuda::Address to, const void* from, std::size_t bytes);

}  // namespace ptxbind::detail
