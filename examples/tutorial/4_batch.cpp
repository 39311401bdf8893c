#include <iostream>

#include <ptxbind/ptxbind.hpp>

#include "heat.hpp"

int main() {
  constexpr int n = 33;
  ptxbind::Buffer<float> t(n), rate(n);
  t.subspan(0, 1).fill(100);

  ptxbind::Batch batch;
  int steps = 0;
  while (t.get(n / 2) < 40) {
    if (steps == 10) batch.wait_for_compiler();  // only because this program is so short
    const ptxbind::BatchScope scope(batch);
    kernels::conduct(ptxbind::linear(n), rate, t, n);
    kernels::add_scaled(ptxbind::linear(n), t, rate, 0.4F, n);
    ++steps;
  }
  std::cout << "the middle reached 40 degrees after " << steps << " steps\n";
  std::cout << batch.explain();
}
