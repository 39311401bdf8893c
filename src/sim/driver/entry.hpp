// What every exported call goes through: one lock, the test hooks, and exceptions turned into statuses.
#pragma once

#include <functional>

#include "base/cuda_calls.hpp"
#include "sim/driver/driver.hpp"

// With these in sight, an export whose parameters differ from the list does not compile.
namespace ptxbind::cuda {

extern "C" {
#define PTXBIND_X(name, symbol, version, parameters) Status symbol parameters;
PTXBIND_CUDA_CALLS(PTXBIND_X)
#undef PTXBIND_X
}

}  // namespace ptxbind::cuda

namespace ptxbind::sim {

enum class Call : std::uint8_t {
#define PTXBIND_X(name, symbol, version, parameters) name,
  PTXBIND_CUDA_CALLS(PTXBIND_X)
#undef PTXBIND_X
};

Status serve_erased(Call call, const std::function<void(Driver&)>& body);

template <class Body>
Status serve(Call call, const Body& body) {
  return serve_erased(call, std::cref(body));
}

/// What a pointer argument points to.
template <class T>
T& required(T* pointer) {
  if (pointer == nullptr) refuse(Status::invalid_value, "a pointer argument is null");
  return *pointer;
}

}  // namespace ptxbind::sim
