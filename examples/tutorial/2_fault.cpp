#include <iostream>

#include <ptxbind/ptxbind.hpp>

#include "heat.hpp"

int main() try {
  ptxbind::Buffer<float> t(5);
  kernels::ramp(ptxbind::linear(6), t, 25.0F, 6);  // one too many
  ptxbind::synchronize();
} catch (const ptxbind::Error& error) {
  std::cout << error.what() << '\n';
}
