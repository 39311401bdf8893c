#include <iostream>

#include <ptxbind/ptxbind.hpp>

#include "heat.hpp"

int main() {
  ptxbind::Buffer<float> t(5);
  kernels::ramp(ptxbind::linear(5), t, 25.0F, 5);
  for (const float value : t.to_host()) std::cout << value << ' ';
  std::cout << '\n';
}
