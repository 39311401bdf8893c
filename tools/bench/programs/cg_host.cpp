// An iteration of preconditioned conjugate gradients on an n x n mesh. The host reads two inner products.
#include <algorithm>

#include "cg.hpp"
#include "harness/program.hpp"

namespace ptxbind::bench {
namespace {

class ConjugateGradients : public Program {
 public:
  explicit ConjugateGradients(int side) : n_(side * side) {
    kernels::assemble(linear(n_), columns_, entries_, side);
  }

  void step(Step& step) override {
    const Launch rows = linear(n_, 256).on(step);
    if (rz_ <= 1e-12 * first_rz_) start_solve(step);
    kernels::spmv(linear(n_, 128).on(step), n_, 5, columns_, entries_, p_, q_);
    const double alpha = rz_ / dot(step, p_, q_);
    kernels::axpy(rows, n_, alpha, p_, x_);
    kernels::axpy(rows, n_, -alpha, q_, r_);
    kernels::precondition(rows, n_, entries_, r_, z_);
    const double rz = dot(step, r_, z_);
    kernels::xpay(rows, n_, z_, rz / rz_, p_);
    rz_ = rz;
  }

  std::uint64_t hash() const override { return hash_of(x_, r_, p_); }

 private:
  void start_solve(Step& step) {
    x_.fill(0, step);
    r_.copy_from(b_, step);
    kernels::precondition(linear(n_, 256).on(step), n_, entries_, r_, p_);
    first_rz_ = rz_ = dot(step, r_, p_);
  }

  double dot(Step& step, const Buffer<double>& a, const Buffer<double>& b) {
    const int blocks = std::min((n_ + 255) / 256, 1024);
    kernels::dot_partial(Launch{.grid = blocks, .block = 256}.on(step), n_, a, b, partial_);
    kernels::dot_final(Launch{.block = 256}.on(step), blocks, partial_, result_);
    return step.read(result_)[0];
  }

  int n_;
  Buffer<int> columns_ = Buffer<int>(5 * n_);
  Buffer<double> entries_ = Buffer<double>(5 * n_), b_ = noise<double>(n_, -1, 1);
  Buffer<double> x_ = Buffer<double>(n_), r_ = Buffer<double>(n_), z_ = Buffer<double>(n_);
  Buffer<double> p_ = Buffer<double>(n_), q_ = Buffer<double>(n_);
  Buffer<double> partial_ = Buffer<double>(1024), result_ = Buffer<double>(1);
  double rz_ = 0, first_rz_ = 0;
};

const Registration<ConjugateGradients> registration("cg", {.tiny = 18, .small = 150, .large = 2000});

}  // namespace
}  // namespace ptxbind::bench
