// The bundled kernels, in the library ptxbind-kernels. Each function checks its arguments, throws an Error
// before anything is written if they are wrong, and otherwise queues its work and returns.
#pragma once

#include <ptxbind/export.hpp>
#include <ptxbind/kernels/binary.hpp>
#include <ptxbind/kernels/fields.hpp>
#include <ptxbind/kernels/mulsum.hpp>
#include <ptxbind/kernels/reductions.hpp>

namespace ptxbind::bundled {

/// False in a library that was built without the CUDA toolkit, where only the field kernels work.
PTXBIND_API bool has_families();

}  // namespace ptxbind::bundled
