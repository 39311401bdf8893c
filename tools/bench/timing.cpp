#include "timing.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>

namespace ptxbind::bench {

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return std::midpoint(samples.at((samples.size() - 1) / 2), samples.at(samples.size() / 2));
}

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::vector<double> medians_in_turn(const std::vector<std::function<double()>>& samplers, int rounds) {
  std::vector<std::vector<double>> samples(samplers.size());
  for (const auto& sample : samplers) sample();
  std::vector<std::size_t> order(samplers.size());
  std::iota(order.begin(), order.end(), 0);
  std::minstd_rand random(1);
  for (int round = 0; round < rounds; ++round) {
    // A sampler's predecessor leaves its mark on the caches, so the order changes.
    std::ranges::shuffle(order, random);
    for (const std::size_t i : order) samples[i].push_back(samplers[i]());
  }
  std::vector<double> medians(samples.size());
  std::ranges::transform(samples, medians.begin(), median);
  return medians;
}

}  // namespace ptxbind::bench
