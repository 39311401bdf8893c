#pragma once

#include <span>
#include <string>

#include "compile/code.hpp"
#include "describe/description.hpp"
#include "image/table.hpp"

namespace ptxbind::generator {

/// What the library reads at run time. Its kernels and variables are in the description's order.
image::Table make_table(const std::string& name, std::span<const Code> images,
                        const Description& description);

}  // namespace ptxbind::generator
