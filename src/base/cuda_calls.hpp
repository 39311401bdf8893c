// The driver calls that we use. The dispatcher's symbol table, the simulator's exports and the test against
// cuda.h are all made from this list.
#pragma once

#include <cstdint>

#include "base/cuda_types.hpp"

// X(name, exported symbol, first CUDA version from 11.8 on that has it, parameters). All return Status.
// The symbol carries its `_v2`: dlsym bypasses the renames in cuda.h, and bare `cuMemAlloc` is a 32-bit call.
// clang-format off
#define PTXBIND_CUDA_CALLS(X) \
  X(cuInit, cuInit, 11080, (unsigned flags)) \
  X(cuDriverGetVersion, cuDriverGetVersion, 11080, (int* version)) \
  X(cuGetErrorString, cuGetErrorString, 11080, (Status status, const char** text)) \
  X(cuDeviceGetCount, cuDeviceGetCount, 11080, (int* count)) \
  X(cuDeviceGet, cuDeviceGet, 11080, (Device* device, int ordinal)) \
  X(cuDeviceGetName, cuDeviceGetName, 11080, (char* name, int capacity, Device device)) \
  X(cuDeviceGetAttribute, cuDeviceGetAttribute, 11080, (int* value, int attribute, Device device)) \
  X(cuDeviceTotalMem, cuDeviceTotalMem_v2, 11080, (std::size_t* bytes, Device device)) \
  X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, 11080, (Context* context, Device device)) \
  X(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2, 11080, (Device device)) \
  X(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2, 11080, (Device device)) \
  X(cuCtxCreate, cuCtxCreate_v2, 11080, (Context* context, unsigned flags, Device device)) \
  X(cuCtxDestroy, cuCtxDestroy_v2, 11080, (Context context)) \
  X(cuCtxGetCurrent, cuCtxGetCurrent, 11080, (Context* context)) \
  X(cuCtxSetCurrent, cuCtxSetCurrent, 11080, (Context context)) \
  X(cuCtxPushCurrent, cuCtxPushCurrent_v2, 11080, (Context context)) \
  X(cuCtxPopCurrent, cuCtxPopCurrent_v2, 11080, (Context* context)) \
  X(cuCtxGetDevice, cuCtxGetDevice, 11080, (Device* device)) \
  X(cuCtxGetId, cuCtxGetId, 12000, (Context context, unsigned long long* id)) \
  X(cuCtxSynchronize, cuCtxSynchronize, 11080, ()) \
  X(cuModuleLoadData, cuModuleLoadData, 11080, (Module* module, const void* image)) \
  X(cuModuleLoadDataEx, cuModuleLoadDataEx, 11080, (Module* module, const void* image, unsigned count, int* options, void** values)) \
  X(cuModuleUnload, cuModuleUnload, 11080, (Module module)) \
  X(cuModuleGetFunction, cuModuleGetFunction, 11080, (Function* function, Module module, const char* name)) \
  X(cuModuleGetGlobal, cuModuleGetGlobal_v2, 11080, (Address* address, std::size_t* bytes, Module module, const char* name)) \
  X(cuLinkCreate, cuLinkCreate_v2, 11080, (unsigned count, int* options, void** values, Linker* linker)) \
  X(cuLinkAddData, cuLinkAddData_v2, 11080, (Linker linker, int type, void* data, std::size_t bytes, const char* name, unsigned count, int* options, void** values)) \
  X(cuLinkComplete, cuLinkComplete, 11080, (Linker linker, void** image, std::size_t* bytes)) \
  X(cuLinkDestroy, cuLinkDestroy, 11080, (Linker linker)) \
  X(cuFuncGetAttribute, cuFuncGetAttribute, 11080, (int* value, int attribute, Function function)) \
  X(cuFuncSetAttribute, cuFuncSetAttribute, 11080, (Function function, int attribute, int value)) \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, cuOccupancyMaxActiveBlocksPerMultiprocessor, 11080, (int* blocks, Function function, int threads, std::size_t shared_bytes)) \
  X(cuLaunchKernel, cuLaunchKernel, 11080, (Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream stream, void** parameters, void** extra)) \
  X(cuLaunchKernelEx, cuLaunchKernelEx, 11080, (const LaunchConfig* config, Function function, void** parameters, void** extra)) \
  X(cuMemAlloc, cuMemAlloc_v2, 11080, (Address* address, std::size_t bytes)) \
  X(cuMemAllocManaged, cuMemAllocManaged, 11080, (Address* address, std::size_t bytes, unsigned flags)) \
  X(cuMemFree, cuMemFree_v2, 11080, (Address address)) \
  X(cuMemHostAlloc, cuMemHostAlloc, 11080, (void** pointer, std::size_t bytes, unsigned flags)) \
  X(cuMemFreeHost, cuMemFreeHost, 11080, (void* pointer)) \
  X(cuMemGetInfo, cuMemGetInfo_v2, 11080, (std::size_t* free, std::size_t* total)) \
  X(cuPointerGetAttribute, cuPointerGetAttribute, 11080, (void* value, int attribute, Address address)) \
  X(cuMemcpyAsync, cuMemcpyAsync, 11080, (Address to, Address from, std::size_t bytes, Stream stream)) \
  X(cuMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, 11080, (Address to, const void* from, std::size_t bytes, Stream stream)) \
  X(cuMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, 11080, (void* to, Address from, std::size_t bytes, Stream stream)) \
  X(cuMemsetD8Async, cuMemsetD8Async, 11080, (Address to, unsigned char value, std::size_t count, Stream stream)) \
  X(cuMemsetD16Async, cuMemsetD16Async, 11080, (Address to, unsigned short value, std::size_t count, Stream stream)) \
  X(cuMemsetD32Async, cuMemsetD32Async, 11080, (Address to, unsigned value, std::size_t count, Stream stream)) \
  X(cuTexObjectCreate, cuTexObjectCreate, 11080, (Texture* texture, const Resource* resource, const Sampling* sampling, const void* view)) \
  X(cuTexObjectDestroy, cuTexObjectDestroy, 11080, (Texture texture)) \
  X(cuStreamCreate, cuStreamCreate, 11080, (Stream* stream, unsigned flags)) \
  X(cuStreamDestroy, cuStreamDestroy_v2, 11080, (Stream stream)) \
  X(cuStreamGetCtx, cuStreamGetCtx, 11080, (Stream stream, Context* context)) \
  X(cuStreamQuery, cuStreamQuery, 11080, (Stream stream)) \
  X(cuStreamSynchronize, cuStreamSynchronize, 11080, (Stream stream)) \
  X(cuStreamWaitEvent, cuStreamWaitEvent, 11080, (Stream stream, Event event, unsigned flags)) \
  X(cuStreamIsCapturing, cuStreamIsCapturing, 11080, (Stream stream, int* status)) \
  X(cuStreamBeginCapture, cuStreamBeginCapture_v2, 11080, (Stream stream, int mode)) \
  X(cuStreamBeginCaptureToGraph, cuStreamBeginCaptureToGraph, 12030, (Stream stream, Graph graph, const GraphNode* after, const GraphEdge* edges, std::size_t count, int mode)) \
  X(cuStreamGetCaptureInfo, cuStreamGetCaptureInfo_v2, 11080, (Stream stream, int* status, std::uint64_t* id, Graph* graph, const GraphNode** tail, std::size_t* tail_count)) \
  X(cuStreamEndCapture, cuStreamEndCapture, 11080, (Stream stream, Graph* graph)) \
  X(cuThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, 11080, (int* mode)) \
  X(cuEventCreate, cuEventCreate, 11080, (Event* event, unsigned flags)) \
  X(cuEventDestroy, cuEventDestroy_v2, 11080, (Event event)) \
  X(cuEventRecord, cuEventRecord, 11080, (Event event, Stream stream)) \
  X(cuEventQuery, cuEventQuery, 11080, (Event event)) \
  X(cuEventSynchronize, cuEventSynchronize, 11080, (Event event)) \
  X(cuEventElapsedTime, cuEventElapsedTime, 11080, (float* milliseconds, Event start, Event end)) \
  X(cuGraphCreate, cuGraphCreate, 11080, (Graph* graph, unsigned flags)) \
  X(cuGraphAddKernelNode, cuGraphAddKernelNode, 11080, (GraphNode* node, Graph graph, const GraphNode* after, std::size_t count, const KernelNode* parameters)) \
  X(cuGraphAddChildGraphNode, cuGraphAddChildGraphNode, 11080, (GraphNode* node, Graph graph, const GraphNode* after, std::size_t count, Graph child)) \
  X(cuGraphAddDependencies, cuGraphAddDependencies_v2, 12030, (Graph graph, const GraphNode* from, const GraphNode* to, const GraphEdge* edges, std::size_t count)) \
  X(cuGraphGetNodes, cuGraphGetNodes, 11080, (Graph graph, GraphNode* nodes, std::size_t* count)) \
  X(cuGraphNodeGetType, cuGraphNodeGetType, 11080, (GraphNode node, int* type)) \
  X(cuUserObjectCreate, cuUserObjectCreate, 11080, (UserObject* object, void* data, void (*destroy)(void*), unsigned references, unsigned flags)) \
  X(cuGraphRetainUserObject, cuGraphRetainUserObject, 11080, (Graph graph, UserObject object, unsigned references, unsigned flags)) \
  X(cuGraphDestroy, cuGraphDestroy, 11080, (Graph graph)) \
  X(cuGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, 11080, (GraphExec* executable, Graph graph, unsigned long long flags)) \
  X(cuGraphExecKernelNodeSetParams, cuGraphExecKernelNodeSetParams, 11080, (GraphExec executable, GraphNode node, const KernelNode* parameters)) \
  X(cuGraphExecChildGraphNodeSetParams, cuGraphExecChildGraphNodeSetParams, 11080, (GraphExec executable, GraphNode node, Graph child)) \
  X(cuGraphLaunch, cuGraphLaunch, 11080, (GraphExec executable, Stream stream)) \
  X(cuGraphExecDestroy, cuGraphExecDestroy, 11080, (GraphExec executable))
// clang-format on
