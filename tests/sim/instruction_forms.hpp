// Every instruction that the simulator computes, as text that a GPU runs too.
#pragma once

#include <span>
#include <string_view>

namespace ptxbind::test {

/// How far an approximate instruction may be from another implementation of it.
struct Tolerance {
  double relative = 0;
  double absolute = 0;

  bool is_exact() const { return relative == 0 && absolute == 0; }
};

/// PTX that computes `d` from `a`, `b`, `c` and `e`. `<x|y>` stands for each of its alternatives, and `T` for
/// each of `types`. It may use `t` (32 bits), `w` (64), `p`, `q`, and 8 bytes at `cell` or,
/// in shared memory, `scell`.
struct Family {
  std::string_view text;
  std::string_view types;
  std::string_view signature;  ///< the type of `d`, then those of the sources
  Tolerance tolerance{};
};

std::span<const Family> instruction_families();

}  // namespace ptxbind::test
