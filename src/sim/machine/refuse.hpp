#pragma once

#include <utility>

#include <fmt/core.h>

#include <ptxbind/error.hpp>

#include "base/status.hpp"

namespace ptxbind::sim {

using cuda::Status;

/// Throws the Error that the driver call in progress turns into its status and its cuGetErrorString text.
template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(Status status, fmt::format_string<Args...> format,
                                                   Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...), static_cast<int>(status));
}

}  // namespace ptxbind::sim
