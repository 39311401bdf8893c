#pragma once

#include "sim/machine/refuse.hpp"

namespace ptxbind::sim {

/// Refuses the PTX for what stands at a line of it.
template <class... Args>
[[noreturn]] void reject(int line, fmt::format_string<Args...> format, Args&&... args) {
  refuse(Status::invalid_ptx, "line {}: {}", line, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace ptxbind::sim
