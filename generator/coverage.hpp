// Which GPUs and drivers a table serves.
#pragma once

#include <span>
#include <string>

#include "compile/code.hpp"
#include "image/table.hpp"

namespace ptxbind::generator {

/// `sm_75, sm_90: GPUs of compute capability 7.5 and later, drivers from CUDA 11.8`
std::string describe_coverage(std::span<const image::Image> images);

/// Throws, naming the cause, if the code for a GPU that such a driver knows would need a later
/// driver. `codes` are those that the images were made from.
void require_driver(image::CudaVersion driver, std::span<const image::Image> images,
                    std::span<const Code> codes);

}  // namespace ptxbind::generator
