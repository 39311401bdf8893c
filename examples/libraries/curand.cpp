// Random walks.
#include <curand.h>

#include <cmath>
#include <memory>
#include <numeric>
#include <vector>

#include "compare.hpp"
#include "steps.hpp"

namespace {

constexpr int walkers = 20'000;

std::vector<float> walk(auto& to) {
  ptxbind::Buffer<float> positions(walkers), moves(walkers);
  curandGenerator_t generator = nullptr;
  check(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10), "curandCreateGenerator");
  const std::unique_ptr<curandGenerator_st, decltype(&curandDestroyGenerator)> owner(generator,
                                                                                     curandDestroyGenerator);

  run("random walks", to, [&] {
    // Trap: the generator counts its numbers on the host, so a replay could give the same ones again. A call
    // with no key runs at every submit.
    to.call([generator, out = moves.data()](CUstream_st* stream) {
      check(curandSetStream(generator, stream), "curandSetStream");
      check(curandGenerateNormal(generator, out, walkers, 0, 1), "curandGenerateNormal");
    });
    kernels::add(ptxbind::linear(walkers).on(to), positions, moves, walkers);
  });

  // Repeated moves would make this grow with the square of the steps.
  std::vector<float> result = positions.to_host();
  const double variance = std::inner_product(result.begin(), result.end(), result.begin(), 0.0) / walkers;
  require(std::abs(variance / steps_a_run - 1) < 0.1, "the moves are not independent");
  return result;
}

}  // namespace

int main() {
  return compare([](auto& to) { return walk(to); });
}
