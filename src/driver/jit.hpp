// Loading code into the current context.
#pragma once

#include <cstdint>
#include <string>

#include "base/cuda_types.hpp"

namespace ptxbind::driver {

enum class Compiler : std::uint8_t {
  loader,  ///< `cuModuleLoadDataEx`: quickest with a warm cache, but the driver runs one at a time
  linker,  ///< `cuLink*`, for PTX only: runs on many threads at once
};

struct LoadResult {
  cuda::Module module = nullptr;  ///< null if the driver rejected the code
  cuda::Status status{};
  std::string rejection{};  ///< the status in words, and the JIT's log
};

struct CompileResult {
  std::string machine_code{};  ///< empty if the driver rejected the PTX
  cuda::Status status{};
  std::string rejection{};
};

/// Compiles PTX for the current context. Unlike loading, it waits for no kernel.
CompileResult compile(const std::string& ptx);
LoadResult load_compiled(const std::string& machine_code);

/// Of a call that loads compiled code. Throws unless a failure is about the code.
LoadResult load_result(cuda::Module module, cuda::Status status);

/// Whether the driver rejected the code itself, so that other code might load.
bool blames_code(cuda::Status status);

/// A failure that is not about the code, such as lack of memory, throws.
LoadResult load(const std::string& code, Compiler compiler);

}  // namespace ptxbind::driver
