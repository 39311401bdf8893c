// A lattice Boltzmann step on n x n cells: moments, collision, two halo updates and streaming.
#include "harness/program.hpp"
#include "lbm.hpp"

namespace ptxbind::bench {
namespace {

class LatticeBoltzmann : public Program {
 public:
  explicit LatticeBoltzmann(int n) : n_(n) {}

  void step(Step& step) override {
    const Launch cells = tiled(n_, n_, 1, {32, 8}).on(step);
    kernels::moments(cells, f_, rho_, ux_, uy_, n_, n_);
    kernels::collide(cells, f_, rho_, ux_, uy_, 1.2F, n_, n_);
    kernels::wrap_columns(tiled(n_, 9, 1, {64}).on(step), f_, n_, n_);
    kernels::wrap_rows(tiled(n_ + 2, 9, 1, {64}).on(step), f_, n_, n_);
    kernels::propagate(cells, f_, next_, n_, n_);
    std::swap(f_, next_);
  }

  std::uint64_t hash() const override { return hash_of(f_, rho_, ux_, uy_); }

 private:
  int n_;
  Buffer<float> f_ = noise<float>(9 * (n_ + 2) * (n_ + 2), 0.1, 0.12), next_ = Buffer<float>(f_.size());
  Buffer<float> rho_ = Buffer<float>(n_ * n_), ux_ = Buffer<float>(n_ * n_), uy_ = Buffer<float>(n_ * n_);
};

const Registration<LatticeBoltzmann> registration("lbm", {.tiny = 10, .small = 160, .large = 2048});

}  // namespace
}  // namespace ptxbind::bench
