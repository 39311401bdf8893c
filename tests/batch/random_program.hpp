// A seeded random loop of launches and transfers in which no launch races with itself.
#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <vector>

#include "random_kernels.hpp"

namespace ptxbind::test {

inline constexpr int array_count = 7;
inline constexpr int array_size = 1200;

/// Where a pointer points.
struct Place {
  int array = 0;
  int offset = 0;
  bool operator==(const Place&) const = default;
};

struct Operation {
  enum class Kind : std::uint8_t {
    launch,
    direct_launch,
    fill,
    copy,
    upload,
    read,
    set_variable,
    call,
    captured_call,
    read_at_once,
    through_temporary,  ///< copies `a` to `out` by way of a new buffer
    renew,              ///< replaces `out`'s buffer with a new one
    pause               ///< of the host, as a program that is slow to note
  };
  enum class Passing : std::uint8_t { slice, span, foreign, integer };

  Kind kind = Kind::launch;
  const RandomKernel* kernel = nullptr;
  Passing passing = Passing::slice;
  Place out{}, a{}, b{};
  bool b_is_null = false;
  int n = 0;
  int k = 1;
  float s = 0;
  int block = 0;
  int layers = 1;  ///< of the grid, on y and z
};

struct Iteration {
  std::vector<Operation> operations;
  std::array<int, array_count> arrays{};  ///< which buffer stands for each array
};

std::vector<Iteration> random_program(std::mt19937& random, const std::vector<RandomKernel>& kernels,
                                      int iterations);

}  // namespace ptxbind::test
