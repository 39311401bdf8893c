// The boundary that no exception crosses.
#pragma once

#include <cstdint>

#include <ptxbind/ptxbind.h>

#include "base/fail.hpp"

namespace ptxbind::capi {

/// Keeps the exception that is being handled as this thread's last error.
ptxbind_status note_failure() noexcept;

template <class Work>
ptxbind_status guarded(const Work& work) noexcept {
  try {
    work();
    return PTXBIND_OK;
  } catch (...) {
    return note_failure();
  }
}

/// A pointer that the caller must have given.
template <class T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) [[unlikely]]
    fail("the argument `{}` is null", name);
  return pointer;
}

/// An empty array may be null.
template <class T>
T* host_array(T* values, std::size_t count) {
  return count == 0 ? values : given(values, "values");
}

/// How often this thread's last error has been set.
std::uint64_t failure_count();

/// Stores what `compute` returns. After a failure the result is zero, so a handle is null.
template <class T, class Compute>
ptxbind_status answer(T* result, const char* name, const Compute& compute) noexcept {
  return guarded([&] {
    *given(result, name) = T{};
    *result = compute();
  });
}

}  // namespace ptxbind::capi
