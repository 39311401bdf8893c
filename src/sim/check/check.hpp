// Refuses what ptxas would refuse in PTX that parses.
#pragma once

#include "image/target.hpp"
#include "ir/syntax/module.hpp"

namespace ptxbind::sim {

/// Throws CUDA_ERROR_INVALID_PTX with the line and the cause.
void check_module(const ir::Module& module, image::Target target);

}  // namespace ptxbind::sim
