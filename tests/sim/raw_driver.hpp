// A driver reached without the dispatcher, so that tests see its own statuses and can open two at once.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driver/api.hpp"

namespace ptxbind::test {

std::string simulator_path();

/// Binds every call that the library has, and does not call cuInit.
cuda::Api open_driver(const std::string& path);

/// The driver under test: the simulator, unless PTXBIND_DRIVER names another. It is initialised.
const cuda::Api& tested_driver();

/// What cuGetErrorString says about a status that was just returned.
std::string detail_of(const cuda::Api& api, cuda::Status status);

/// A module of `sm_75` PTX with this text after its header.
std::string ptx_with(std::string_view text);

/// A context of its own, current until the end of the scope. Everything made in it goes with it.
class Session {
 public:
  explicit Session(const cuda::Api& driver = tested_driver(), cuda::Device device = 0);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  cuda::Module load(const std::string& ptx) const;
  cuda::Function kernel(cuda::Module module, const char* name) const;
  cuda::Stream stream(unsigned flags = cuda::stream_non_blocking) const;
  cuda::Event event() const;

  template <class T>
  cuda::Address upload(const std::vector<T>& values) const {
    cuda::Address address = 0;
    api.cuMemAlloc(&address, values.size() * sizeof(T));
    api.cuMemcpyHtoDAsync(address, values.data(), values.size() * sizeof(T), nullptr);
    api.cuStreamSynchronize(nullptr);
    return address;
  }

  template <class T>
  std::vector<T> download(cuda::Address address, std::size_t count, cuda::Stream stream = nullptr) const {
    std::vector<T> values(count);
    api.cuMemcpyDtoHAsync(values.data(), address, count * sizeof(T), stream);
    api.cuStreamSynchronize(stream);
    return values;
  }

  struct Shape {
    unsigned blocks = 1;
    unsigned threads = 1;
    unsigned shared_bytes = 0;
    cuda::Stream stream = nullptr;
  };

  template <class... Args>
  cuda::Status launch(cuda::Function function, const Shape& shape, Args... args) const {
    void* parameters[] = {&args..., nullptr};
    return api.cuLaunchKernel.attempt(function, shape.blocks, 1, 1, shape.threads, 1, 1, shape.shared_bytes,
                                      shape.stream, parameters, nullptr);
  }

  const cuda::Api& api;
  cuda::Context context = nullptr;
};

}  // namespace ptxbind::test
