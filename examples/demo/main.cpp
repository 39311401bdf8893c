// Shows which image of a generated module runs here, launches its kernel and checks the result.
#include <cmath>
#include <iostream>
#include <numeric>
#include <vector>

#include <ptxbind/ptxbind.hpp>

#include "madd2.hpp"

int main() try {
  std::cout << ptxbind::to_string(ptxbind::diagnose());

  const ptxbind::ImageInfo chosen = kernels::madd2_module.image();
  for (const ptxbind::ImageInfo& image : kernels::madd2_module.images()) {
    std::cout << "image " << image.target << ", for drivers from CUDA " << image.oldest_driver
              << (image.target == chosen.target ? "  <- runs here\n" : "\n");
  }

  std::vector<float> values(100'000);
  std::iota(values.begin(), values.end(), 0.0F);
  const ptxbind::Buffer<float> x(values);
  ptxbind::Buffer<float> sum(values.size());
  kernels::madd2(ptxbind::linear(sum.size()), sum, x, 2.0F, x, 0.5F, sum.size());

  const std::vector<float> result = sum.to_host();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (result[i] == 2.5F * values[i]) continue;
    std::cerr << "element " << i << " is wrong: " << result[i] << '\n';
    return 1;
  }
  std::cout << "madd2 gave the right result for " << result.size() << " elements\n";
} catch (const ptxbind::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
