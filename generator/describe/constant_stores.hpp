#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "ir/syntax/module.hpp"

namespace ptxbind::generator {

/// What a kernel stores in the `size` bytes that its one parameter points to, up to the last byte that it
/// writes. None if it does more than store constants, in a row or in counted loops.
std::optional<std::string> constant_stores(const ir::Function& kernel, std::size_t size);

}  // namespace ptxbind::generator
