// A V-cycle of five levels on n x n points, with red-black smoothing.
#include "harness/program.hpp"
#include "multigrid.hpp"

namespace ptxbind::bench {
namespace {

class Multigrid : public Program {
 public:
  explicit Multigrid(int n) {
    for (; n >= 3 && levels_.size() < 5; n = n / 2 + 1) levels_.push_back({n});
    levels_[0].f = noise<double>(levels_[0].f.size(), -1, 1);
  }

  void step(Step& step) override { cycle(step, 0); }
  std::uint64_t hash() const override { return hash_of(levels_[0].u, levels_[0].r); }

 private:
  struct Level {
    int n;
    double h2 = 1.0 / ((n - 1.0) * (n - 1.0));
    Buffer<double> u = Buffer<double>(n * n), f = Buffer<double>(n * n), r = Buffer<double>(n * n);

    Launch points(const Step& step) const { return tiled(n, n, 1, {32, 4}).on(step); }

    void smooth(const Step& step) {
      for (const int colour : {0, 1}) kernels::relax(points(step), u, f, n, h2, colour);
    }
  };

  void cycle(Step& step, std::size_t depth) {
    Level& level = levels_[depth];
    level.smooth(step);
    if (depth + 1 < levels_.size()) {
      Level& coarse = levels_[depth + 1];
      kernels::residual(level.points(step), level.u, level.f, level.r, level.n, level.h2);
      kernels::coarsen(coarse.points(step), level.r, coarse.f, level.n, coarse.n);
      coarse.u.fill(0, step);
      cycle(step, depth + 1);
      kernels::correct(level.points(step), level.u, coarse.u, level.n, coarse.n);
    }
    level.smooth(step);
  }

  std::vector<Level> levels_;
};

const Registration<Multigrid> registration("multigrid", {.tiny = 9, .small = 129, .large = 2561});

}  // namespace
}  // namespace ptxbind::bench
