#pragma once

#include <string_view>

// X(our name, the name in cuda.h, value)
#define PTXBIND_CUDA_STATUSES(X)                                                \
  X(success, CUDA_SUCCESS, 0)                                                   \
  X(invalid_value, CUDA_ERROR_INVALID_VALUE, 1)                                 \
  X(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                 \
  X(not_initialized, CUDA_ERROR_NOT_INITIALIZED, 3)                             \
  X(deinitialized, CUDA_ERROR_DEINITIALIZED, 4)                                 \
  X(stub_library, CUDA_ERROR_STUB_LIBRARY, 34)                                  \
  X(no_device, CUDA_ERROR_NO_DEVICE, 100)                                       \
  X(invalid_device, CUDA_ERROR_INVALID_DEVICE, 101)                             \
  X(invalid_image, CUDA_ERROR_INVALID_IMAGE, 200)                               \
  X(invalid_context, CUDA_ERROR_INVALID_CONTEXT, 201)                           \
  X(no_binary_for_gpu, CUDA_ERROR_NO_BINARY_FOR_GPU, 209)                       \
  X(invalid_ptx, CUDA_ERROR_INVALID_PTX, 218)                                   \
  X(jit_compiler_not_found, CUDA_ERROR_JIT_COMPILER_NOT_FOUND, 221)             \
  X(unsupported_ptx_version, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)           \
  X(jit_compilation_disabled, CUDA_ERROR_JIT_COMPILATION_DISABLED, 223)         \
  X(invalid_source, CUDA_ERROR_INVALID_SOURCE, 300)                             \
  X(invalid_handle, CUDA_ERROR_INVALID_HANDLE, 400)                             \
  X(illegal_state, CUDA_ERROR_ILLEGAL_STATE, 401)                               \
  X(not_found, CUDA_ERROR_NOT_FOUND, 500)                                       \
  X(not_ready, CUDA_ERROR_NOT_READY, 600)                                       \
  X(illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS, 700)                           \
  X(launch_out_of_resources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, 701)           \
  X(launch_timeout, CUDA_ERROR_LAUNCH_TIMEOUT, 702)                             \
  X(context_is_destroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED, 709)                 \
  X(assertion_failed, CUDA_ERROR_ASSERT, 710)                                   \
  X(hardware_stack_error, CUDA_ERROR_HARDWARE_STACK_ERROR, 714)                 \
  X(illegal_instruction, CUDA_ERROR_ILLEGAL_INSTRUCTION, 715)                   \
  X(misaligned_address, CUDA_ERROR_MISALIGNED_ADDRESS, 716)                     \
  X(invalid_address_space, CUDA_ERROR_INVALID_ADDRESS_SPACE, 717)               \
  X(invalid_pc, CUDA_ERROR_INVALID_PC, 718)                                     \
  X(launch_failed, CUDA_ERROR_LAUNCH_FAILED, 719)                               \
  X(cooperative_launch_too_large, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, 720) \
  X(not_permitted, CUDA_ERROR_NOT_PERMITTED, 800)                               \
  X(not_supported, CUDA_ERROR_NOT_SUPPORTED, 801)                               \
  X(system_driver_mismatch, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803)             \
  X(compat_not_supported, CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, 804)       \
  X(capture_unsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900)            \
  X(capture_invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901)            \
  X(capture_implicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906)                  \
  X(graph_update_failure, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, 910)            \
  X(invalid_cluster_size, CUDA_ERROR_INVALID_CLUSTER_SIZE, 912)                 \
  X(unknown, CUDA_ERROR_UNKNOWN, 999)

namespace ptxbind::cuda {

/// `CUresult`. The driver may return values that are not listed.
enum class Status : int {
#define PTXBIND_X(name, cuda_name, value) name = value,
  PTXBIND_CUDA_STATUSES(PTXBIND_X)
#undef PTXBIND_X
};

/// The name in cuda.h, NUL-terminated. We carry our own because the toolkit's stub driver answers nothing.
std::string_view name_of(Status status);

/// Whether a kernel faulted, after which all work in its context fails.
bool is_kernel_fault(Status status);

}  // namespace ptxbind::cuda
