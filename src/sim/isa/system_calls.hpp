// The functions that the driver supplies to kernels: printf, assert, malloc and free.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "sim/machine/warp.hpp"

namespace ptxbind::sim {

struct Caller {
  Warp& warp;
  const Op& op;
  int lane;
  std::array<Bits, 4> arguments;
};

struct SystemCall {
  std::string_view name;
  Bits (*run)(const Caller& caller);
  bool uses_heap = false;
};

std::span<const SystemCall> system_calls();

}  // namespace ptxbind::sim
