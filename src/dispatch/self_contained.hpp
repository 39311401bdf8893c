#pragma once

#include <ptxbind/module.hpp>

namespace ptxbind::detail {

/// For the bundled kernels, before their first launch. It promises that they reach memory only through their
/// pointers, and that their fences and volatile accesses only order the blocks of one launch.
PTXBIND_API void mark_self_contained(const Module& module);

}  // namespace ptxbind::detail
