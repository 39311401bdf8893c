// Our declarations of the driver's types and constants; tests/base holds them against cuda.h.
#pragma once

#include <cstddef>

#include "base/status.hpp"

struct CUctx_st;
struct CUgreenCtx_st;
struct CUmod_st;
struct CUfunc_st;
struct CUstream_st;
struct CUevent_st;
struct CUgraph_st;
struct CUgraphNode_st;
struct CUgraphExec_st;
struct CUlinkState_st;
struct CUlib_st;
struct CUuserObject_st;
struct CUmemPoolHandle_st;

// X(our name, the name in cuda.h, value)
#define PTXBIND_CUDA_CONSTANTS(X)                                                              \
  X(device_max_threads_per_block, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                \
  X(device_max_block_x, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                                \
  X(device_max_block_y, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3)                                \
  X(device_max_block_z, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4)                                \
  X(device_max_grid_x, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)                                  \
  X(device_max_grid_y, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 6)                                  \
  X(device_max_grid_z, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 7)                                  \
  X(device_shared_per_block, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8)               \
  X(device_texture_alignment, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, 14)                       \
  X(device_multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                      \
  X(device_l2_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 38)                                    \
  X(device_threads_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39) \
  X(device_texture_pitch_alignment, CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, 51)           \
  X(device_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                            \
  X(device_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                            \
  X(device_shared_per_block_opt_in, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
  X(device_concurrent_managed_access, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, 89)       \
  X(device_has_pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 115)                         \
  X(allocation_pinned, CU_MEM_ALLOCATION_TYPE_PINNED, 1)                                       \
  X(location_device, CU_MEM_LOCATION_TYPE_DEVICE, 1)                                           \
  X(pool_release_threshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 4)                              \
  X(function_max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                          \
  X(function_static_shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                            \
  X(function_local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3)                               \
  X(function_registers, CU_FUNC_ATTRIBUTE_NUM_REGS, 4)                                         \
  X(function_max_dynamic_shared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)           \
  X(function_cluster_width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 11)                      \
  X(function_cluster_height, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, 12)                    \
  X(function_cluster_depth, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, 13)                      \
  X(function_large_clusters, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 14)          \
  X(jit_error_log, CU_JIT_ERROR_LOG_BUFFER, 5)                                                 \
  X(jit_error_log_bytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                                \
  X(jit_input_ptx, CU_JIT_INPUT_PTX, 1)                                                        \
  X(module_eager_loading, CU_MODULE_EAGER_LOADING, 1)                                          \
  X(module_lazy_loading, CU_MODULE_LAZY_LOADING, 2)                                            \
  X(launch_cooperative, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 2)                                    \
  X(launch_cluster, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 4)                                  \
  X(launch_dependent, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6)                \
  X(pointer_buffer_id, CU_POINTER_ATTRIBUTE_BUFFER_ID, 7)                                      \
  X(pointer_context, CU_POINTER_ATTRIBUTE_CONTEXT, 1)                                          \
  X(pointer_memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                  \
  X(pointer_range_start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)                            \
  X(pointer_range_size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                                   \
  X(pointer_pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, 17)                                     \
  X(memory_attach_global, CU_MEM_ATTACH_GLOBAL, 1)                                             \
  X(stream_non_blocking, CU_STREAM_NON_BLOCKING, 1)                                            \
  X(event_disable_timing, CU_EVENT_DISABLE_TIMING, 2)                                          \
  X(capture_mode_global, CU_STREAM_CAPTURE_MODE_GLOBAL, 0)                                     \
  X(capture_mode_thread_local, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)                         \
  X(capture_mode_relaxed, CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                   \
  X(capture_status_none, CU_STREAM_CAPTURE_STATUS_NONE, 0)                                     \
  X(capture_status_active, CU_STREAM_CAPTURE_STATUS_ACTIVE, 1)                                 \
  X(capture_status_invalidated, CU_STREAM_CAPTURE_STATUS_INVALIDATED, 2)                       \
  X(node_kernel, CU_GRAPH_NODE_TYPE_KERNEL, 0)                                                 \
  X(node_child_graph, CU_GRAPH_NODE_TYPE_GRAPH, 4)                                             \
  X(node_fill, CU_GRAPH_NODE_TYPE_MEMSET, 2)                                                   \
  X(node_copy, CU_GRAPH_NODE_TYPE_MEMCPY, 1)                                                   \
  X(node_empty, CU_GRAPH_NODE_TYPE_EMPTY, 5)                                                   \
  X(node_allocate, CU_GRAPH_NODE_TYPE_MEM_ALLOC, 10)                                           \
  X(node_free, CU_GRAPH_NODE_TYPE_MEM_FREE, 11)                                                \
  X(memory_host, CU_MEMORYTYPE_HOST, 1)                                                        \
  X(memory_device, CU_MEMORYTYPE_DEVICE, 2)                                                    \
  X(memory_unified, CU_MEMORYTYPE_UNIFIED, 4)                                                  \
  X(resource_multiprocessors, CU_DEV_RESOURCE_TYPE_SM, 1)                                      \
  X(user_object_no_sync, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, 1)                                 \
  X(user_object_move, CU_GRAPH_USER_OBJECT_MOVE, 1)                                            \
  X(edge_dependent_port, CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 1)                            \
  X(edge_dependent_type, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC, 1)                             \
  X(resource_linear, CU_RESOURCE_TYPE_LINEAR, 2)                                               \
  X(resource_pitched, CU_RESOURCE_TYPE_PITCH2D, 3)                                             \
  X(format_u8, CU_AD_FORMAT_UNSIGNED_INT8, 1)                                                  \
  X(format_s8, CU_AD_FORMAT_SIGNED_INT8, 8)                                                    \
  X(format_f32, CU_AD_FORMAT_FLOAT, 32)                                                        \
  X(texture_read_as_integer, CU_TRSF_READ_AS_INTEGER, 1)                                       \
  X(texture_normalized_coordinates, CU_TRSF_NORMALIZED_COORDINATES, 2)

namespace ptxbind::cuda {

#define PTXBIND_X(name, cuda_name, value) inline constexpr int name = value;
PTXBIND_CUDA_CONSTANTS(PTXBIND_X)
#undef PTXBIND_X

using Device = int;
using Address = unsigned long long;
using Texture = unsigned long long;
using Context = CUctx_st*;
using GreenContext = CUgreenCtx_st*;
using Module = CUmod_st*;
using Function = CUfunc_st*;
using Stream = CUstream_st*;
using Event = CUevent_st*;
using Graph = CUgraph_st*;
using GraphNode = CUgraphNode_st*;
using GraphExec = CUgraphExec_st*;
using UserObject = CUuserObject_st*;
using Pool = CUmemPoolHandle_st*;
using Library = CUlib_st*;
using Linker = CUlinkState_st*;

/// `CUlaunchAttribute`. Each attribute that we use is one to three 32-bit values.
struct LaunchAttribute {
  int id = 0;
  alignas(8) unsigned value[16] = {};
};

/// `CUlaunchConfig`
struct LaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  Stream stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

/// `CUDA_KERNEL_NODE_PARAMS_v1`
struct KernelNode {
  Function function;
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  void** parameters;
  void** extra;
};

/// `CUDA_MEMCPY3D`
struct CopyNode {
  struct End {
    std::size_t position[4];
    int memory_type;
    const void* host;
    Address device;
    const void* array;
    const void* reserved;
    std::size_t pitch;
    std::size_t height;
  };

  End from;
  End to;
  std::size_t extent[3];
};

/// `CUDA_MEMSET_NODE_PARAMS`
struct FillNode {
  Address to;
  std::size_t pitch;
  unsigned value;
  unsigned element_size;
  std::size_t width;
  std::size_t height;
};

/// `CUdevResource`, for multiprocessors.
struct DeviceResource {
  int type = 0;
  unsigned char reserved[92] = {};
  unsigned multiprocessors = 0;
  unsigned char unused[44] = {};
};

/// `CUmemPoolProps`
struct PoolProperties {
  int type = allocation_pinned;
  int handle_types = 0;
  int location = location_device;
  int device = 0;
  alignas(8) unsigned char unused[72] = {};
};

/// `CUgraphEdgeData`
struct GraphEdge {
  unsigned char from_port = 0;
  unsigned char to_port = 0;
  unsigned char type = 0;
  unsigned char reserved[5] = {};
};

/// `CUDA_RESOURCE_DESC`, for linear memory (`width` in bytes) and pitched memory (`width` in texels).
struct Resource {
  int type = 0;
  Address address = 0;
  int format = 0;
  unsigned channels = 0;
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t pitch = 0;
  int reserved[22] = {};
  unsigned flags = 0;
};

/// `CUDA_TEXTURE_DESC`
struct Sampling {
  int address_mode[3] = {};
  int filter_mode = 0;
  unsigned flags = 0;
  int unused[21] = {};
};

}  // namespace ptxbind::cuda
