// The sizes that the bundled kernels are tested and timed on. Tests leave out those that would take too
// long, and the benchmark those under a thousand elements.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <ptxbind/launch.hpp>

namespace ptxbind::test {

enum class Placement : bool { aligned, unaligned };

/// How many elements into its buffer a kernel's `nth` array starts.
constexpr std::size_t offset_of(Placement placement, std::size_t nth) {
  return placement == Placement::aligned ? 0 : 1 + nth % 3;
}

inline const char* suffix_of(Placement placement) {
  return placement == Placement::aligned ? "" : " unaligned";
}

struct VectorCase {
  std::size_t count;
  Placement placement = Placement::aligned;

  std::size_t elements() const { return count; }
  std::string name() const { return fmt::format("{}{}", count, suffix_of(placement)); }
};

struct GridCase {
  Dim3 size;
  Dim3 padded;
  Placement placement = Placement::aligned;

  std::size_t elements() const { return size.x * size.y * size.z; }
  std::size_t padded_elements() const { return padded.x * padded.y * padded.z; }
  std::string name() const { return fmt::format("{}x{}x{}{}", size.x, size.y, size.z, suffix_of(placement)); }
};

inline std::vector<VectorCase> vector_cases() {
  constexpr auto unaligned = Placement::unaligned;
  return {{0},
          {1},
          {2, unaligned},
          {33, unaligned},
          {1000},
          {4096},
          {4099, unaligned},
          {40000},
          {100003, unaligned},
          {1 << 18},
          {1 << 20},
          {(1 << 22) + 5, unaligned},
          {1 << 24},
          {1 << 26},
          {(1 << 26) - 3, unaligned},
          {1 << 28}};
}

inline std::vector<GridCase> grid_cases() {
  constexpr auto unaligned = Placement::unaligned;
  return {{{0, 3, 2}, {4, 4, 4}},
          {{1, 1, 1}, {1, 1, 1}},
          {{2, 2, 2}, {3, 2, 4}},
          {{1, 37, 1}, {2, 40, 3}, unaligned},
          {{1, 1, 19}, {3, 3, 19}},
          {{13, 7, 5}, {27, 9, 6}, unaligned},
          {{32, 32, 1}, {64, 64, 1}},
          {{33, 17, 9}, {65, 35, 17}, unaligned},
          {{256, 256, 1}, {512, 512, 1}},
          {{4, 182, 181}, {5, 183, 181}},
          {{364, 361, 1}, {400, 400, 1}},
          {{128, 128, 32}, {256, 256, 64}},
          {{1024, 1024, 1}, {2048, 2048, 1}},
          {{4096, 4096, 1}, {8192, 8192, 1}},
          {{4095, 4097, 1}, {8191, 8193, 1}, unaligned},
          {{512, 512, 256}, {1024, 1024, 512}},
          {{512, 512, 256}, {1024, 1024, 512}, unaligned},
          {{511, 513, 255}, {1023, 1025, 511}},
          {{16384, 16384, 1}, {32768, 32768, 1}}};
}

}  // namespace ptxbind::test
