#pragma once

#include <utility>

#include <fmt/core.h>

#include <ptxbind/error.hpp>

namespace ptxbind {

/// Throws an Error. Cold and out of line, so that a check costs its caller one branch.
template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace ptxbind
