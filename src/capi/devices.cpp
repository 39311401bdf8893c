#include <ptxbind/device.hpp>
#include <ptxbind/diagnose.hpp>

#include "capi/status.hpp"
#include "dispatch/profile.hpp"

using namespace ptxbind;
using namespace ptxbind::capi;

bool ptxbind_available() { return available(); }

ptxbind_status ptxbind_device_count(int* count) { return answer(count, "count", Device::count); }

ptxbind_status ptxbind_device_describe(int ordinal, ptxbind_device_info* info) {
  return answer(info, "info", [&] {
    const Device device(ordinal);
    ptxbind_device_info found{
        {}, device.capability(), device.multiprocessors(), device.memory_bytes(), device.max_shared_bytes()};
    device.name().copy(found.name, sizeof found.name - 1);
    return found;
  });
}

ptxbind_status ptxbind_device_current(int* ordinal) {
  return answer(ordinal, "ordinal", [] { return Device::current().ordinal(); });
}

ptxbind_status ptxbind_device_make_current(int ordinal) {
  return guarded([&] { Device(ordinal).make_current(); });
}

ptxbind_status ptxbind_synchronize() { return guarded(synchronize); }

ptxbind_status ptxbind_set_background_threads(int count) {
  return guarded([&] { set_background_threads(count); });
}

ptxbind_status ptxbind_kernel_times(void (*visit)(const ptxbind_kernel_time* time, void* user), void* user) {
  return guarded([&] {
    given(visit, "visit");
    for (const KernelTime& time : kernel_times()) {
      const ptxbind_kernel_time plain{time.name.c_str(), time.launches, time.timed_launches,
                                      time.milliseconds};
      visit(&plain, user);
    }
  });
}

ptxbind_status ptxbind_report_after_exit() { return guarded(detail::report_after_exit); }
