// The price of an option from n random paths, as the spot price moves. The host reads the price.
#include <algorithm>

#include "harness/program.hpp"
#include "options.hpp"

namespace ptxbind::bench {
namespace {

class Options : public Program {
 public:
  explicit Options(int paths) : paths_(paths) {}

  void step(Step& step) override {
    const float spot = 95 + 0.01F * static_cast<float>(++quotes_ % 1000);
    const kernels::Market market{spot, 100, 0.03F, 0.04F, 1.5F, 0.3F, -0.7F, 1.0F / dates};
    const Launch all = linear(paths_, 256).on(step);
    kernels::start_paths(all, price_, variance_, total_, market, paths_);
    for (int date = 0; date < dates; ++date) {
      kernels::draw_normals(linear(paths_, 128).on(step), states_, z1_, z2_, paths_);
      kernels::evolve(all, price_, variance_, total_, z1_, z2_, market, paths_);
    }
    kernels::pay_off(all, total_, value_, market, dates, paths_);
    const int blocks = std::min((paths_ + 255) / 256, 1024);
    kernels::sum(Launch{.grid = blocks, .block = 256}.on(step), value_, partial_, paths_);
    kernels::sum(Launch{.block = 1024}.on(step), partial_, sum_, blocks);
    step.read(sum_);
  }

  std::uint64_t hash() const override { return hash_of(value_, variance_); }

 private:
  static constexpr int dates = 4;

  Buffer<float> column() const { return Buffer<float>(paths_); }

  int paths_;
  int quotes_ = 0;
  Slice<unsigned> states_ = noise<int>(paths_, 1, 2e9).slice().as<unsigned>();
  Buffer<float> price_ = column(), variance_ = column(), total_ = column(), value_ = column();
  Buffer<float> z1_ = column(), z2_ = column(), partial_ = Buffer<float>(1024), sum_ = Buffer<float>(1);
};

const Registration<Options> registration("options", {.tiny = 100, .small = 20'000, .large = 5'000'000});

}  // namespace
}  // namespace ptxbind::bench
