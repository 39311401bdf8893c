// For tests that launch kernels.
#pragma once

#include <dlfcn.h>

#include <numeric>
#include <vector>

#include <ptxbind/ptxbind.hpp>

#include "driver/api.hpp"
#include "sim/hooks.hpp"
#include "support/test.hpp"

namespace ptxbind::test {

/// The driver itself, as a host program would call it.
inline const cuda::Api& raw() {
  available();  // The library knows where the simulator is.
  return driver::api();
}

/// One of the simulator's hooks: `SIMULATOR(ptxbind_sim_live_objects)()`.
#define SIMULATOR(hook) ptxbind::test::driver_function<decltype(hook)>(#hook)

/// A function of the driver that the library does not call.
template <class Signature>
Signature* driver_function(const char* name) {
  return reinterpret_cast<Signature*>(dlsym(dlopen(diagnose().driver.c_str(), RTLD_NOW), name));
}

template <class T>
std::vector<T> counting(std::size_t size, T first = {}) {
  std::vector<T> values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Keeps a GPU busy for tens of milliseconds. The simulator runs nothing until it is waited for anyway.
inline int slow_rounds() { return on_real_gpu() ? 10'000'000 : 10; }

}  // namespace ptxbind::test
