#pragma once

#include <optional>

#include "sim/driver/driver.hpp"

namespace ptxbind::sim {

struct LaunchOptions {
  bool is_cooperative = false;
  std::optional<Extent> cluster{};
  bool is_dependent = false;
};

/// Checks a launch against the limits of the device and the kernel, and copies its arguments.
SharedWork prepare_launch(Driver& driver, const cuda::KernelNode& request, const LaunchOptions& options = {});

}  // namespace ptxbind::sim
