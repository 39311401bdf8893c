// The driver calls that we use. The dispatcher's symbol table, the simulator's exports and the test against
// cuda.h are all made from this list.
#pragma once

#include <cstdint>

#include "base/cuda_types.hpp"

// X(name, exported symbol, first CUDA version that has it, parameters). All return Status.
// The version is the one in the call's `PFN_name_vVERSION` type in cudaTypedefs.h.
// The symbol carries its `_v2`: dlsym bypasses the renames in cuda.h, and bare `cuMemAlloc` is a 32-bit call.
// clang-format off
#define PTXBIND_CUDA_CALLS(X) \
  X(cuInit, cuInit, 2000, (unsigned flags)) \
  X(cuDriverGetVersion, cuDriverGetVersion, 2020, (int* version)) \
  X(cuGetErrorString, cuGetErrorString, 6000, (Status status, const char** text)) \
  X(cuDeviceGetCount, cuDeviceGetCount, 2000, (int* count)) \
  X(cuDeviceGet, cuDeviceGet, 2000, (Device* device, int ordinal)) \
  X(cuDeviceGetName, cuDeviceGetName, 2000, (char* name, int capacity, Device device)) \
  X(cuDeviceGetAttribute, cuDeviceGetAttribute, 2000, (int* value, int attribute, Device device)) \
  X(cuDeviceTotalMem, cuDeviceTotalMem_v2, 3020, (std::size_t* bytes, Device device)) \
  X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, 7000, (Context* context, Device device)) \
  X(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2, 11000, (Device device)) \
  X(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2, 11000, (Device device)) \
  X(cuCtxCreate, cuCtxCreate_v2, 3020, (Context* context, unsigned flags, Device device)) \
  X(cuCtxDestroy, cuCtxDestroy_v2, 4000, (Context context)) \
  X(cuCtxGetCurrent, cuCtxGetCurrent, 4000, (Context* context)) \
  X(cuCtxSetCurrent, cuCtxSetCurrent, 4000, (Context context)) \
  X(cuCtxPushCurrent, cuCtxPushCurrent_v2, 4000, (Context context)) \
  X(cuCtxPopCurrent, cuCtxPopCurrent_v2, 4000, (Context* context)) \
  X(cuCtxGetDevice, cuCtxGetDevice, 2000, (Device* device)) \
  X(cuCtxGetId, cuCtxGetId, 12000, (Context context, unsigned long long* id)) \
  X(cuCtxSynchronize, cuCtxSynchronize, 2000, ()) \
  X(cuGreenCtxGetDevResource, cuGreenCtxGetDevResource, 12040, (GreenContext context, DeviceResource* resource, int type)) \
  X(cuModuleLoadData, cuModuleLoadData, 2000, (Module* module, const void* image)) \
  X(cuModuleLoadDataEx, cuModuleLoadDataEx, 2010, (Module* module, const void* image, unsigned count, int* options, void** values)) \
  X(cuModuleUnload, cuModuleUnload, 2000, (Module module)) \
  X(cuModuleGetFunction, cuModuleGetFunction, 2000, (Function* function, Module module, const char* name)) \
  X(cuModuleGetGlobal, cuModuleGetGlobal_v2, 3020, (Address* address, std::size_t* bytes, Module module, const char* name)) \
  X(cuModuleGetLoadingMode, cuModuleGetLoadingMode, 11070, (int* mode)) \
  X(cuLibraryLoadData, cuLibraryLoadData, 12000, (Library* library, const void* image, int* jit_options, void** jit_values, unsigned jit_count, int* options, void** values, unsigned count)) \
  X(cuLibraryGetModule, cuLibraryGetModule, 12000, (Module* module, Library library)) \
  X(cuLibraryUnload, cuLibraryUnload, 12000, (Library library)) \
  X(cuLinkCreate, cuLinkCreate_v2, 6050, (unsigned count, int* options, void** values, Linker* linker)) \
  X(cuLinkAddData, cuLinkAddData_v2, 6050, (Linker linker, int type, void* data, std::size_t bytes, const char* name, unsigned count, int* options, void** values)) \
  X(cuLinkComplete, cuLinkComplete, 5050, (Linker linker, void** image, std::size_t* bytes)) \
  X(cuLinkDestroy, cuLinkDestroy, 5050, (Linker linker)) \
  X(cuFuncGetAttribute, cuFuncGetAttribute, 2020, (int* value, int attribute, Function function)) \
  X(cuFuncGetParamInfo, cuFuncGetParamInfo, 12040, (Function function, std::size_t index, std::size_t* offset, std::size_t* bytes)) \
  X(cuFuncSetAttribute, cuFuncSetAttribute, 9000, (Function function, int attribute, int value)) \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, (int* blocks, Function function, int threads, std::size_t shared_bytes)) \
  X(cuLaunchKernel, cuLaunchKernel, 4000, (Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream stream, void** parameters, void** extra)) \
  X(cuLaunchKernelEx, cuLaunchKernelEx, 11060, (const LaunchConfig* config, Function function, void** parameters, void** extra)) \
  X(cuMemAlloc, cuMemAlloc_v2, 3020, (Address* address, std::size_t bytes)) \
  X(cuMemAllocManaged, cuMemAllocManaged, 6000, (Address* address, std::size_t bytes, unsigned flags)) \
  X(cuMemFree, cuMemFree_v2, 3020, (Address address)) \
  X(cuMemFreeAsync, cuMemFreeAsync, 11020, (Address address, Stream stream)) \
  X(cuMemAllocFromPoolAsync, cuMemAllocFromPoolAsync, 11020, (Address* address, std::size_t bytes, Pool pool, Stream stream)) \
  X(cuMemPoolCreate, cuMemPoolCreate, 11020, (Pool* pool, const PoolProperties* properties)) \
  X(cuMemPoolSetAttribute, cuMemPoolSetAttribute, 11020, (Pool pool, int attribute, void* value)) \
  X(cuMemPoolTrimTo, cuMemPoolTrimTo, 11020, (Pool pool, std::size_t bytes_to_keep)) \
  X(cuMemPoolDestroy, cuMemPoolDestroy, 11020, (Pool pool)) \
  X(cuMemHostAlloc, cuMemHostAlloc, 2020, (void** pointer, std::size_t bytes, unsigned flags)) \
  X(cuMemFreeHost, cuMemFreeHost, 2000, (void* pointer)) \
  X(cuMemGetInfo, cuMemGetInfo_v2, 3020, (std::size_t* free, std::size_t* total)) \
  X(cuPointerGetAttribute, cuPointerGetAttribute, 4000, (void* value, int attribute, Address address)) \
  X(cuPointerGetAttributes, cuPointerGetAttributes, 7000, (unsigned count, int* attributes, void** values, Address address)) \
  X(cuMemcpyAsync, cuMemcpyAsync, 4000, (Address to, Address from, std::size_t bytes, Stream stream)) \
  X(cuMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, 3020, (Address to, const void* from, std::size_t bytes, Stream stream)) \
  X(cuMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, 3020, (void* to, Address from, std::size_t bytes, Stream stream)) \
  X(cuMemsetD8Async, cuMemsetD8Async, 3020, (Address to, unsigned char value, std::size_t count, Stream stream)) \
  X(cuMemsetD16Async, cuMemsetD16Async, 3020, (Address to, unsigned short value, std::size_t count, Stream stream)) \
  X(cuMemsetD32Async, cuMemsetD32Async, 3020, (Address to, unsigned value, std::size_t count, Stream stream)) \
  X(cuTexObjectCreate, cuTexObjectCreate, 5000, (Texture* texture, const Resource* resource, const Sampling* sampling, const void* view)) \
  X(cuTexObjectDestroy, cuTexObjectDestroy, 5000, (Texture texture)) \
  X(cuStreamCreate, cuStreamCreate, 2000, (Stream* stream, unsigned flags)) \
  X(cuStreamDestroy, cuStreamDestroy_v2, 4000, (Stream stream)) \
  X(cuStreamGetCtx, cuStreamGetCtx, 9020, (Stream stream, Context* context)) \
  X(cuStreamGetGreenCtx, cuStreamGetGreenCtx, 12040, (Stream stream, GreenContext* context)) \
  X(cuStreamGetFlags, cuStreamGetFlags, 5050, (Stream stream, unsigned* flags)) \
  X(cuStreamQuery, cuStreamQuery, 2000, (Stream stream)) \
  X(cuStreamSynchronize, cuStreamSynchronize, 2000, (Stream stream)) \
  X(cuStreamWaitEvent, cuStreamWaitEvent, 3020, (Stream stream, Event event, unsigned flags)) \
  X(cuStreamIsCapturing, cuStreamIsCapturing, 10000, (Stream stream, int* status)) \
  X(cuStreamBeginCapture, cuStreamBeginCapture_v2, 10010, (Stream stream, int mode)) \
  X(cuStreamBeginCaptureToGraph, cuStreamBeginCaptureToGraph, 12030, (Stream stream, Graph graph, const GraphNode* after, const GraphEdge* edges, std::size_t count, int mode)) \
  X(cuStreamGetCaptureInfo, cuStreamGetCaptureInfo_v2, 11030, (Stream stream, int* status, std::uint64_t* id, Graph* graph, const GraphNode** tail, std::size_t* tail_count)) \
  X(cuStreamEndCapture, cuStreamEndCapture, 10000, (Stream stream, Graph* graph)) \
  X(cuThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, 10010, (int* mode)) \
  X(cuEventCreate, cuEventCreate, 2000, (Event* event, unsigned flags)) \
  X(cuEventDestroy, cuEventDestroy_v2, 4000, (Event event)) \
  X(cuEventRecord, cuEventRecord, 2000, (Event event, Stream stream)) \
  X(cuEventQuery, cuEventQuery, 2000, (Event event)) \
  X(cuEventSynchronize, cuEventSynchronize, 2000, (Event event)) \
  X(cuEventElapsedTime, cuEventElapsedTime, 2000, (float* milliseconds, Event start, Event end)) \
  X(cuGraphCreate, cuGraphCreate, 10000, (Graph* graph, unsigned flags)) \
  X(cuGraphAddKernelNode, cuGraphAddKernelNode, 10000, (GraphNode* node, Graph graph, const GraphNode* after, std::size_t count, const KernelNode* parameters)) \
  X(cuGraphAddChildGraphNode, cuGraphAddChildGraphNode, 10000, (GraphNode* node, Graph graph, const GraphNode* after, std::size_t count, Graph child)) \
  X(cuGraphAddDependencies, cuGraphAddDependencies_v2, 12030, (Graph graph, const GraphNode* from, const GraphNode* to, const GraphEdge* edges, std::size_t count)) \
  X(cuGraphGetNodes, cuGraphGetNodes, 10000, (Graph graph, GraphNode* nodes, std::size_t* count)) \
  X(cuGraphNodeGetType, cuGraphNodeGetType, 10000, (GraphNode node, int* type)) \
  X(cuGraphGetRootNodes, cuGraphGetRootNodes, 10000, (Graph graph, GraphNode* nodes, std::size_t* count)) \
  X(cuGraphGetEdges, cuGraphGetEdges_v2, 12030, (Graph graph, GraphNode* from, GraphNode* to, GraphEdge* edges, std::size_t* count)) \
  X(cuGraphKernelNodeGetParams, cuGraphKernelNodeGetParams, 10000, (GraphNode node, KernelNode* parameters)) \
  X(cuGraphMemcpyNodeGetParams, cuGraphMemcpyNodeGetParams, 10000, (GraphNode node, CopyNode* parameters)) \
  X(cuGraphMemsetNodeGetParams, cuGraphMemsetNodeGetParams, 10000, (GraphNode node, FillNode* parameters)) \
  X(cuUserObjectCreate, cuUserObjectCreate, 11030, (UserObject* object, void* data, void (*destroy)(void*), unsigned references, unsigned flags)) \
  X(cuGraphRetainUserObject, cuGraphRetainUserObject, 11030, (Graph graph, UserObject object, unsigned references, unsigned flags)) \
  X(cuGraphDestroy, cuGraphDestroy, 10000, (Graph graph)) \
  X(cuGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, 11040, (GraphExec* executable, Graph graph, unsigned long long flags)) \
  X(cuGraphExecKernelNodeSetParams, cuGraphExecKernelNodeSetParams, 10010, (GraphExec executable, GraphNode node, const KernelNode* parameters)) \
  X(cuGraphExecChildGraphNodeSetParams, cuGraphExecChildGraphNodeSetParams, 11010, (GraphExec executable, GraphNode node, Graph child)) \
  X(cuGraphLaunch, cuGraphLaunch, 10000, (GraphExec executable, Stream stream)) \
  X(cuGraphExecDestroy, cuGraphExecDestroy, 10000, (GraphExec executable))
// clang-format on
