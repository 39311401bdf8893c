#include "raw_driver.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "base/fail.hpp"
#include "support/test.hpp"

namespace ptxbind::test {

std::string simulator_path() { return build_path("src/sim/libptxbind-sim.so"); }

cuda::Api open_driver(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail("{}", dlerror());
  cuda::Api api;
#define PTXBIND_X(name, symbol, since, parameters) \
  api.name.function = reinterpret_cast<decltype(api.name.function)>(dlsym(library, #symbol));
  PTXBIND_CUDA_CALLS(PTXBIND_X)
#undef PTXBIND_X
  return api;
}

const cuda::Api& tested_driver() {
  static const cuda::Api api = open_driver(on_real_gpu() ? std::getenv("PTXBIND_DRIVER") : simulator_path());
  api.cuInit(0);
  return api;
}

std::string detail_of(const cuda::Api& api, cuda::Status status) {
  const char* text = "";
  api.cuGetErrorString(status, &text);
  return text;
}

std::string ptx_with(std::string_view text) {
  return ".version 6.5\n.target sm_75\n.address_size 64\n" + std::string(text);
}

Session::Session(const cuda::Api& driver, cuda::Device device) : api(driver) {
  api.cuCtxCreate(&context, 0, device);
}

Session::~Session() { api.cuCtxDestroy.attempt(context); }

cuda::Module Session::load(const std::string& ptx) const {
  cuda::Module module = nullptr;
  if (const cuda::Status status = api.cuModuleLoadData.attempt(&module, ptx.c_str());
      status != cuda::Status::success)
    fail("the PTX does not load: {}", detail_of(api, status));
  return module;
}

cuda::Function Session::kernel(cuda::Module module, const char* name) const {
  cuda::Function function = nullptr;
  api.cuModuleGetFunction(&function, module, name);
  return function;
}

cuda::Stream Session::stream(unsigned flags) const {
  cuda::Stream stream = nullptr;
  api.cuStreamCreate(&stream, flags);
  return stream;
}

cuda::Event Session::event() const {
  cuda::Event event = nullptr;
  api.cuEventCreate(&event, 0);
  return event;
}

}  // namespace ptxbind::test
