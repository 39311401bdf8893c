// The driver itself, devices and contexts.
#include "sim/driver/entry.hpp"

namespace ptxbind::sim {
namespace {

void push(Context& context) {
  HostThread& thread = host_thread();
  if (thread.depth == thread.contexts.size())
    refuse(Status::out_of_memory, "{} contexts are pushed and not popped", thread.depth);
  thread.contexts[thread.depth++] = &context;
}

Context* pop() {
  Context* const top = host_thread().top();
  if (top != nullptr) --host_thread().depth;
  return top;
}

}  // namespace

extern "C" {

Status cuInit(unsigned flags) {
  return serve(Call::cuInit, [&](Driver& /*driver*/) {
    if (flags != 0) refuse(Status::invalid_value, "the flags must be 0");
  });
}

Status cuDriverGetVersion(int* version) {
  return serve(Call::cuDriverGetVersion,
               [&](Driver& driver) { required(version) = driver.options.cuda.value; });
}

Status cuDeviceGetCount(int* count) {
  return serve(Call::cuDeviceGetCount, [&](Driver& driver) {
    required(count) = static_cast<int>(driver.options.capabilities.size());
  });
}

Status cuDeviceGet(cuda::Device* device, int ordinal) {
  return serve(Call::cuDeviceGet, [&](Driver& driver) {
    driver.device(ordinal);
    required(device) = ordinal;
  });
}

Status cuDeviceGetName(char* name, int capacity, cuda::Device device) {
  return serve(Call::cuDeviceGetName, [&](Driver& driver) {
    if (capacity <= 0) refuse(Status::invalid_value, "the name has no room");
    const std::string text = fmt::format("Simulated GPU (sm_{})", driver.device(device).sm);
    const std::size_t length = text.copy(&required(name), capacity - 1);
    name[length] = '\0';
  });
}

Status cuDeviceGetAttribute(int* value, int attribute, cuda::Device device) {
  return serve(Call::cuDeviceGetAttribute,
               [&](Driver& driver) { required(value) = driver.device(device).attribute(attribute); });
}

Status cuDeviceTotalMem_v2(std::size_t* bytes, cuda::Device device) {
  return serve(Call::cuDeviceTotalMem, [&](Driver& driver) {
    driver.device(device);
    required(bytes) = driver.options.memory_bytes;
  });
}

Status cuDevicePrimaryCtxRetain(cuda::Context* context, cuda::Device device) {
  return serve(Call::cuDevicePrimaryCtxRetain, [&](Driver& driver) {
    Context& primary = driver.primary_context(device);
    required(context) = handle_of(&primary);
    driver.activate(primary);
    ++primary.retains;
  });
}

Status cuDevicePrimaryCtxRelease_v2(cuda::Device device) {
  return serve(Call::cuDevicePrimaryCtxRelease, [&](Driver& driver) {
    Context& primary = driver.primary_context(device);
    if (primary.retains == 0) refuse(Status::invalid_context, "the primary context is not retained");
    if (--primary.retains == 0) driver.destroy(primary);
  });
}

Status cuDevicePrimaryCtxReset_v2(cuda::Device device) {
  return serve(Call::cuDevicePrimaryCtxReset,
               [&](Driver& driver) { driver.destroy(driver.primary_context(device)); });
}

Status cuCtxCreate_v2(cuda::Context* context, unsigned /*flags*/, cuda::Device device) {
  return serve(Call::cuCtxCreate, [&](Driver& driver) {
    cuda::Context& result = required(context);
    push(driver.create_context(device));
    result = handle_of(host_thread().top());
  });
}

Status cuCtxDestroy_v2(cuda::Context context) {
  return serve(Call::cuCtxDestroy, [&](Driver& driver) {
    Context& doomed = driver.context(context);
    if (doomed.is_primary || doomed.id == 0)
      refuse(Status::invalid_context, "the context is primary, or already destroyed");
    driver.destroy(doomed);
    if (host_thread().top() == &doomed) pop();
  });
}

Status cuCtxGetCurrent(cuda::Context* context) {
  return serve(Call::cuCtxGetCurrent,
               [&](Driver& /*driver*/) { required(context) = handle_of(host_thread().top()); });
}

Status cuCtxSetCurrent(cuda::Context context) {
  return serve(Call::cuCtxSetCurrent, [&](Driver& driver) {
    Context* const chosen = context != nullptr ? &driver.context(context) : nullptr;
    pop();
    if (chosen != nullptr) push(*chosen);
  });
}

Status cuCtxPushCurrent_v2(cuda::Context context) {
  return serve(Call::cuCtxPushCurrent, [&](Driver& driver) { push(driver.context(context)); });
}

Status cuCtxPopCurrent_v2(cuda::Context* context) {
  return serve(Call::cuCtxPopCurrent, [&](Driver& /*driver*/) {
    Context* const popped = pop();
    if (popped == nullptr) refuse(Status::invalid_context, "this thread has no context to pop");
    if (context != nullptr) *context = handle_of(popped);
  });
}

Status cuCtxGetDevice(cuda::Device* device) {
  return serve(Call::cuCtxGetDevice,
               [&](Driver& /*driver*/) { required(device) = Driver::current().device; });
}

Status cuCtxGetId(cuda::Context context, unsigned long long* id) {
  return serve(Call::cuCtxGetId, [&](Driver& driver) {
    const Context& chosen = context != nullptr ? driver.context(context) : Driver::current();
    if (chosen.id == 0) refuse(Status::context_is_destroyed, "the context was destroyed or reset");
    required(id) = chosen.id;
  });
}

Status cuCtxSynchronize() {
  return serve(Call::cuCtxSynchronize, [&](Driver& driver) {
    driver.scheduler.forbid_capture_in(Driver::current());
    driver.scheduler.drain(Driver::current());
    require_healthy(Driver::current());
  });
}
}

}  // namespace ptxbind::sim
