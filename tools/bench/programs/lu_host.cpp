// The elimination of one column of an n x n matrix. The grids shrink at every step of a sweep.
#include <algorithm>

#include "harness/program.hpp"
#include "lu.hpp"

namespace ptxbind::bench {
namespace {

class Elimination : public Program {
 public:
  explicit Elimination(int n) : n_(n) { kernels::make_dominant(linear(n), matrix_, n); }

  void step(Step& step) override {
    if (k_ == 0) {
      a_.copy_from(matrix_, step);
      b_.copy_from(right_side_, step);
    }
    const int rows = n_ - k_ - 1;
    kernels::scale_column(linear(rows, 128).on(step), a_, n_, k_);
    kernels::update_rows(Launch{.grid = rows, .block = 256}.on(step), a_, n_, k_);
    kernels::update_right_side(linear(rows, 128).on(step), a_, b_, n_, k_);
    k_ = (k_ + 1) % columns_;
  }

  bool is_within_sweep() const override { return k_ != 0; }
  std::uint64_t hash() const override { return hash_of(a_, b_); }

 private:
  int n_;
  // A whole sweep of a large matrix takes too long to repeat, so it stops early, as a frontal solver's does.
  int columns_ = n_ <= 1000 ? n_ - 1 : 150;
  int k_ = 0;
  Buffer<double> matrix_ = noise<double>(n_ * n_, -1, 1), right_side_ = noise<double>(n_, -1, 1);
  Buffer<double> a_ = Buffer<double>(n_ * n_), b_ = Buffer<double>(n_);
};

const Registration<Elimination> registration("lu", {.tiny = 14, .small = 400, .large = 4000});

}  // namespace
}  // namespace ptxbind::bench
