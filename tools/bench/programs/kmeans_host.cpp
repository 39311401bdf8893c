// An iteration of k-means on n points. The host reads how many changed their cluster.
#include <algorithm>

#include "harness/program.hpp"
#include "kmeans.hpp"

namespace ptxbind::bench {
namespace {

class KMeans : public Program {
 public:
  explicit KMeans(int n) : n_(n) {}

  void step(Step& step) override {
    if (has_converged_)
      kernels::seed_centres(Launch{.grid = k, .block = dimensions}.on(step), points_, centres_, n_,
                            k * trials_++);
    moved_.fill(0, step);
    kernels::assign(linear(n_, 256).on(step), points_, centres_, labels_, moved_, n_, k);
    kernels::accumulate(Launch{.grid = {parts_, k}, .block = 128}.on(step), points_, labels_, partial_, n_);
    kernels::move_centres(linear(k * dimensions, 32).on(step), partial_, centres_, parts_, k);
    has_converged_ = step.read(moved_)[0] == 0;
  }

  std::uint64_t hash() const override { return hash_of(centres_, labels_); }

 private:
  static constexpr int k = 5;
  static constexpr int dimensions = 4;

  int n_;
  int parts_ = std::min((n_ + 511) / 512, 400);
  int trials_ = 0;
  bool has_converged_ = true;
  Buffer<float> points_ = noise<float>(dimensions * n_, 0, 1), centres_ = Buffer<float>(k * dimensions);
  Buffer<float> partial_ = Buffer<float>(k * parts_ * (dimensions + 1));
  Buffer<int> labels_ = Buffer<int>(n_), moved_ = Buffer<int>(1);
};

const Registration<KMeans> registration("kmeans", {.tiny = 200, .small = 10'000, .large = 5'000'000});

}  // namespace
}  // namespace ptxbind::bench
