// Calls that ptxbind never makes, for programs that also talk to the driver themselves. Most are another
// call with a wait, or with fewer options.
#include "base/files.hpp"
#include "sim/driver/entry.hpp"

namespace ptxbind::sim {
namespace {

Status then_wait(Status queued) {
  return queued == Status::success ? cuda::cuStreamSynchronize(nullptr) : queued;
}

Status wait_if_host(Address to, Status queued) { return is_host_address(to) ? then_wait(queued) : queued; }

Status refuse_call(Status status, const char* reason) {
  return serve(Call::cuCtxGetCurrent, [&](Driver& /*driver*/) { refuse(status, "{}", reason); });
}

constexpr const char* no_peers = "simulated devices cannot reach each other's memory";
constexpr const char* no_registration = "the simulator cannot register host memory; use cuMemAllocHost";

}  // namespace

extern "C" {

Status cuGetErrorName(Status status, const char** name) {
  if (name == nullptr) return Status::invalid_value;
  *name = cuda::name_of(status).data();
  return Status::success;
}

Status cuCtxCreate_v4(cuda::Context* context, const void* parameters, unsigned flags, cuda::Device device) {
  struct Parameters {
    const void* affinities;
    int affinity_count;
    const void* graphics;
  };
  if (const auto* given = static_cast<const Parameters*>(parameters);
      given != nullptr && (given->affinity_count != 0 || given->graphics != nullptr))
    return refuse_call(Status::not_supported, "the simulator has no affinities and no graphics");
  return cuda::cuCtxCreate_v2(context, flags, device);
}

Status cuCtxGetApiVersion(cuda::Context context, unsigned* version) {
  return serve(Call::cuCtxGetCurrent, [&](Driver& driver) {
    context != nullptr ? driver.context(context) : Driver::current();
    required(version) = 3020;  // of the last change to the calls that make a context
  });
}

Status cuDeviceCanAccessPeer(int* can_access, cuda::Device device, cuda::Device peer) {
  return serve(Call::cuDeviceGetAttribute, [&](Driver& driver) {
    driver.device(device);
    driver.device(peer);
    required(can_access) = 0;
  });
}

Status cuCtxEnablePeerAccess(cuda::Context /*peer*/, unsigned /*flags*/) {
  return refuse_call(Status::not_supported, no_peers);
}

Status cuCtxDisablePeerAccess(cuda::Context /*peer*/) { return refuse_call(Status::not_supported, no_peers); }

Status cuModuleLoad(cuda::Module* module, const char* path) {
  std::string image;
  const Status status =
      serve(Call::cuModuleLoadData, [&](Driver& /*driver*/) { image = read_file(&required(path)); });
  return status == Status::success ? cuda::cuModuleLoadData(module, image.c_str()) : status;
}

Status cuMemAllocHost_v2(void** pointer, std::size_t bytes) {
  return cuda::cuMemHostAlloc(pointer, bytes, 0);
}

Status cuMemHostRegister_v2(void* /*pointer*/, std::size_t /*bytes*/, unsigned /*flags*/) {
  return refuse_call(Status::not_supported, no_registration);
}

Status cuMemHostUnregister(void* /*pointer*/) { return refuse_call(Status::not_supported, no_registration); }

Status cuMemGetAddressRange_v2(cuda::Address* base, std::size_t* bytes, cuda::Address address) {
  return serve(Call::cuPointerGetAttributes, [&](Driver& driver) {
    const Allocation* allocation = driver.memory.find(address);
    if (allocation == nullptr)
      refuse(Status::not_found, "{:#x} {}", address, driver.memory.explain(address, 1));
    if (base != nullptr) *base = allocation->region.base;
    if (bytes != nullptr) *bytes = allocation->region.bytes;
  });
}

Status cuMemcpy(cuda::Address to, cuda::Address from, std::size_t bytes) {
  return then_wait(cuda::cuMemcpyAsync(to, from, bytes, nullptr));
}

Status cuMemcpyHtoD_v2(cuda::Address to, const void* from, std::size_t bytes) {
  return then_wait(cuda::cuMemcpyHtoDAsync_v2(to, from, bytes, nullptr));
}

Status cuMemcpyDtoH_v2(void* to, cuda::Address from, std::size_t bytes) {
  return then_wait(cuda::cuMemcpyDtoHAsync_v2(to, from, bytes, nullptr));
}

Status cuMemcpyDtoDAsync_v2(cuda::Address to, cuda::Address from, std::size_t bytes, cuda::Stream stream) {
  return cuda::cuMemcpyAsync(to, from, bytes, stream);
}

Status cuMemcpyPeerAsync(cuda::Address to, cuda::Context /*to_context*/, cuda::Address from,
                         cuda::Context /*from_context*/, std::size_t bytes, cuda::Stream stream) {
  return cuda::cuMemcpyAsync(to, from, bytes, stream);
}

// As CUDA documents, the host does not wait for copies between devices' memory, nor for fills of it.

Status cuMemcpyDtoD_v2(cuda::Address to, cuda::Address from, std::size_t bytes) {
  return cuda::cuMemcpyAsync(to, from, bytes, nullptr);
}

Status cuMemcpyPeer(cuda::Address to, cuda::Context /*to_context*/, cuda::Address from,
                    cuda::Context /*from_context*/, std::size_t bytes) {
  return cuda::cuMemcpyAsync(to, from, bytes, nullptr);
}

Status cuMemsetD8_v2(cuda::Address to, unsigned char value, std::size_t count) {
  return wait_if_host(to, cuda::cuMemsetD8Async(to, value, count, nullptr));
}

Status cuMemsetD16_v2(cuda::Address to, unsigned short value, std::size_t count) {
  return wait_if_host(to, cuda::cuMemsetD16Async(to, value, count, nullptr));
}

Status cuMemsetD32_v2(cuda::Address to, unsigned value, std::size_t count) {
  return wait_if_host(to, cuda::cuMemsetD32Async(to, value, count, nullptr));
}
}

}  // namespace ptxbind::sim
