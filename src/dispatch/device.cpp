#include <ptxbind/device.hpp>

#include "base/fail.hpp"
#include "dispatch/host_wait.hpp"

namespace ptxbind {

using detail::Context;
using driver::api;

Device::Device(int ordinal) : ordinal_(ordinal) {
  if (const int devices = count(); ordinal < 0 || ordinal >= devices) {
    fail("there is no device {}: this process sees {}", ordinal, devices);
  }
}

int Device::count() {
  int devices = 0;
  api().cuDeviceGetCount(&devices);
  return devices;
}

Device Device::current() { return Device(Context::current().device().ordinal); }

std::string Device::name() const { return detail::device_name(ordinal_); }

int Device::capability() const { return detail::query_limits(ordinal_).sm; }

int Device::multiprocessors() const {
  return detail::device_attribute(ordinal_, cuda::device_multiprocessors);
}

std::size_t Device::max_shared_bytes() const { return detail::query_limits(ordinal_).shared; }

std::size_t Device::memory_bytes() const {
  std::size_t bytes = 0;
  api().cuDeviceTotalMem(&bytes, ordinal_);
  return bytes;
}

void Device::make_current() const { api().cuCtxSetCurrent(Context::primary(ordinal_)); }

DeviceScope::DeviceScope(Device device) {
  api().cuCtxGetCurrent(&previous_);
  device.make_current();
}

DeviceScope::~DeviceScope() {
  if (!driver::is_off_limits()) api().cuCtxSetCurrent.attempt(previous_);
}

void synchronize() { detail::wait_for_context(Context::current()); }

}  // namespace ptxbind
