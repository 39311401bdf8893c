// Holds our declarations of the driver against cuda.h.
#include <cuda.h>
#include <cudaTypedefs.h>

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "base/cuda_calls.hpp"
#include "support/test.hpp"

namespace {

using namespace ptxbind::cuda;

/// The type in cuda.h that ours stands for, with enums as int.
template <class T>
struct Plain : std::conditional<std::is_enum_v<T>, int, T> {};
template <class T>
struct Plain<T*> : std::add_pointer<typename Plain<T>::type> {};
template <class T>
struct Plain<const T> : std::add_const<typename Plain<T>::type> {};
template <class Result, class... Args>
struct Plain<Result(Args...)>
    : std::type_identity<typename Plain<Result>::type(typename Plain<Args>::type...)> {};
template <>
struct Plain<LaunchConfig> : std::type_identity<CUlaunchConfig> {};
template <>
struct Plain<KernelNode> : std::type_identity<CUDA_KERNEL_NODE_PARAMS_v1> {};
template <>
struct Plain<CopyNode> : std::type_identity<CUDA_MEMCPY3D> {};
template <>
struct Plain<FillNode> : std::type_identity<CUDA_MEMSET_NODE_PARAMS> {};
template <>
struct Plain<DeviceResource> : std::type_identity<CUdevResource> {};
template <>
struct Plain<PoolProperties> : std::type_identity<CUmemPoolProps> {};
template <>
struct Plain<GraphEdge> : std::type_identity<CUgraphEdgeData> {};
template <>
struct Plain<Resource> : std::type_identity<CUDA_RESOURCE_DESC> {};
template <>
struct Plain<Sampling> : std::type_identity<CUDA_TEXTURE_DESC> {};
template <>
struct Plain<CUDA_RESOURCE_VIEW_DESC> : std::type_identity<void> {};

template <class Ours, class Theirs>
constexpr bool same_call = std::is_same_v<typename Plain<Ours>::type, typename Plain<Theirs>::type>;

}  // namespace

// cuda.h declares only the newest form of these, and renames them; cudaTypedefs.h has the forms that we call.
#undef cuGraphAddKernelNode
#undef cuGraphExecKernelNodeSetParams
#undef cuGraphKernelNodeGetParams
#undef cuEventElapsedTime
namespace older_forms {

std::remove_pointer_t<PFN_cuCtxCreate_v3020> cuCtxCreate_v2;
std::remove_pointer_t<PFN_cuStreamGetCaptureInfo_v11030> cuStreamGetCaptureInfo_v2;
std::remove_pointer_t<PFN_cuEventElapsedTime_v2000> cuEventElapsedTime;
std::remove_pointer_t<PFN_cuGraphAddKernelNode_v10000> cuGraphAddKernelNode;
std::remove_pointer_t<PFN_cuGraphExecKernelNodeSetParams_v10010> cuGraphExecKernelNodeSetParams;
std::remove_pointer_t<PFN_cuGraphKernelNodeGetParams_v10000> cuGraphKernelNodeGetParams;

TEST_CASE("each call has the signature of its symbol in cuda.h") {
#define PTXBIND_X(name, symbol, since, parameters)         \
  {                                                        \
    INFO(#symbol);                                         \
    CHECK(same_call<Status parameters, decltype(symbol)>); \
  }
  PTXBIND_CUDA_CALLS(PTXBIND_X)
#undef PTXBIND_X
}

}  // namespace older_forms

TEST_CASE("each call has that signature from the version that we list"){
#define PTXBIND_X(name, symbol, since, parameters)                                     \
  {                                                                                    \
    INFO(#symbol);                                                                     \
    CHECK(same_call<Status parameters, std::remove_pointer_t<PFN_##name##_v##since>>); \
  }
    PTXBIND_CUDA_CALLS(PTXBIND_X)
#undef PTXBIND_X
}

TEST_CASE("statuses and constants have the values in cuda.h") {
#define PTXBIND_X(name, cuda_name, value) CHECK(static_cast<int>(cuda_name) == value);
  PTXBIND_CUDA_STATUSES(PTXBIND_X)
  PTXBIND_CUDA_CONSTANTS(PTXBIND_X)
#undef PTXBIND_X
  CHECK(name_of(Status::invalid_ptx) == std::string_view("CUDA_ERROR_INVALID_PTX"));
}

TEST_CASE("structs have the layout in cuda.h") {
  CHECK(sizeof(LaunchAttribute) == sizeof(CUlaunchAttribute));
  CHECK(offsetof(LaunchAttribute, value) == offsetof(CUlaunchAttribute, value));
  CHECK(sizeof(LaunchConfig) == sizeof(CUlaunchConfig));
  CHECK(offsetof(LaunchConfig, stream) == offsetof(CUlaunchConfig, hStream));
  CHECK(offsetof(LaunchConfig, attribute_count) == offsetof(CUlaunchConfig, numAttrs));
  CHECK(sizeof(KernelNode) == sizeof(CUDA_KERNEL_NODE_PARAMS_v1));
  CHECK(offsetof(KernelNode, parameters) == offsetof(CUDA_KERNEL_NODE_PARAMS_v1, kernelParams));
  CHECK(sizeof(CopyNode) == sizeof(CUDA_MEMCPY3D));
  CHECK(offsetof(CopyNode, from.device) == offsetof(CUDA_MEMCPY3D, srcDevice));
  CHECK(offsetof(CopyNode, to.memory_type) == offsetof(CUDA_MEMCPY3D, dstMemoryType));
  CHECK(sizeof(FillNode) == sizeof(CUDA_MEMSET_NODE_PARAMS));
  CHECK(sizeof(DeviceResource) == sizeof(CUdevResource));
  CHECK(offsetof(DeviceResource, multiprocessors) == offsetof(CUdevResource, sm.smCount));
  CHECK(sizeof(PoolProperties) == sizeof(CUmemPoolProps));
  CHECK(offsetof(PoolProperties, device) == offsetof(CUmemPoolProps, location.id));
  CHECK(sizeof(GraphEdge) == sizeof(CUgraphEdgeData));
  CHECK(offsetof(GraphEdge, type) == offsetof(CUgraphEdgeData, type));
  CHECK(sizeof(Resource) == sizeof(CUDA_RESOURCE_DESC));
  CHECK(offsetof(Resource, width) == offsetof(CUDA_RESOURCE_DESC, res.linear.sizeInBytes));
  CHECK(offsetof(Resource, pitch) == offsetof(CUDA_RESOURCE_DESC, res.pitch2D.pitchInBytes));
  CHECK(offsetof(Resource, flags) == offsetof(CUDA_RESOURCE_DESC, flags));
  CHECK(sizeof(Sampling) == sizeof(CUDA_TEXTURE_DESC));
  CHECK(offsetof(Sampling, flags) == offsetof(CUDA_TEXTURE_DESC, flags));
}
