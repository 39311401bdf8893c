// One program, with a build file for each of Meson, CMake and Make.
#include <iostream>

#include <ptxbind/ptxbind.hpp>

#include "scale.hpp"

int main() try {
  ptxbind::Buffer<float> x{1, 2, 3};
  kernels::scale(ptxbind::linear(x.size()), x, x.size());
  for (const float value : x.to_host()) std::cout << value << '\n';
} catch (const ptxbind::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
