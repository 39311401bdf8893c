// An adaptive Bogacki-Shampine step of n neurons. The host reads the error, and chooses the next step.
#include <algorithm>
#include <cmath>

#include "harness/program.hpp"
#include "neurons.hpp"

namespace ptxbind::bench {
namespace {

class Neurons : public Program {
 public:
  explicit Neurons(int n) : n_(n) { kernels::derivative(linear(n_, 128), k1_, y_, current_, model, n_); }

  void step(Step& step) override {
    const Launch all = Launch{.grid = std::min((size_ + 255) / 256, 4096), .block = 256}.on(step);
    const Launch neurons = linear(n_, 128).on(step);
    kernels::stage(all, next_, y_, h_ / 2, k1_, size_);
    kernels::derivative(neurons, k2_, next_, current_, model, n_);
    kernels::stage(all, next_, y_, h_ * 3 / 4, k2_, size_);
    kernels::derivative(neurons, k3_, next_, current_, model, n_);
    kernels::combine(all, next_, y_, h_, k1_, k2_, k3_, size_);
    kernels::derivative(neurons, k4_, next_, current_, model, n_);
    kernels::squared_error(all, error_, y_, h_, k1_, k2_, k3_, k4_, 1e-5, size_);
    const double error = std::sqrt(sum_of_errors(step) / size_);
    if (error <= 1) {
      std::swap(y_, next_);
      std::swap(k1_, k4_);
    }
    h_ *= std::clamp(0.9 / std::cbrt(error), 0.2, 2.0);
  }

  std::uint64_t hash() const override { return hash_of(y_, k1_); }

 private:
  static constexpr kernels::Model model{0.7, 0.8, 0.08, 0.1};

  double sum_of_errors(Step& step) {
    Slice<double> in = error_, out = partial_;
    for (int count = size_; count > 1; count = (count + 511) / 512) {
      kernels::sum_blocks(Launch{.grid = (count + 511) / 512, .block = 256}.on(step), out, in, count);
      std::swap(in, out);
    }
    return step.read(in.subspan(0, 1))[0];
  }

  Buffer<double> state() const { return Buffer<double>(size_); }

  int n_;
  int size_ = 2 * n_;
  double h_ = 0.01;
  Buffer<double> y_ = noise<double>(size_, -1, 1), current_ = noise<double>(n_, 0.4, 0.8, 1);
  Buffer<double> next_ = state(), k1_ = state(), k2_ = state(), k3_ = state(), k4_ = state(),
                 error_ = state();
  Buffer<double> partial_ = Buffer<double>(size_ / 512 + 1);
};

const Registration<Neurons> registration("neurons", {.tiny = 270, .small = 10'000, .large = 2'500'000});

}  // namespace
}  // namespace ptxbind::bench
