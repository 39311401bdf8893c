#pragma once

#include <string_view>

#include "ir/index.hpp"
#include "ir/result.hpp"

namespace ptxbind::ir {

/// The smallest module that runs one kernel just as its own module does: the kernel, under the same name,
/// with its callees and the variables that they name. It takes time in proportion to those alone.
///
/// Refuses a kernel that names a variable with state, takes or calls a function's address, or needs an
/// outside function other than printf, assert, malloc and free; and code for debugging (-G) or for 32-bit
/// addresses. What the module's other kernels do does not matter.
Result<Module> extract(const Index& index, std::string_view kernel);

/// Refuses as `extract` does, but not for variables. A rewritten kernel also runs in a module of its own.
void require_separable(const Index& index, const Closure& closure);

}  // namespace ptxbind::ir
