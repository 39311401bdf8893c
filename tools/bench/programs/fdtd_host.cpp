// A time step of electromagnetic waves in a cube of side n, with a source and two monitors.
#include <cmath>

#include "fdtd.hpp"
#include "harness/program.hpp"

namespace ptxbind::bench {
namespace {

class Fdtd : public Program {
 public:
  explicit Fdtd(int n) : n_(n) {}

  void step(Step& step) override {
    const kernels::Grid grid{n_, n_, n_, 0.5F};
    const Launch cells = tiled(n_, n_, n_, {32, 4, 2}).on(step);
    const Launch plane = linear(n_ * n_, 128).on(step);
    const float phase = 0.2F * static_cast<float>(++time_);
    kernels::update_h(cells, grid, hx_, hy_, hz_, ex_, ey_, ez_);
    kernels::update_e(cells, grid, ex_, ey_, ez_, hx_, hy_, hz_, material_);
    kernels::add_source(Launch{}.on(step), grid, ez_, std::sin(phase));
    kernels::monitor(plane, grid, ex_, n_ / 4, re_x_, im_x_, std::cos(phase), std::sin(phase));
    kernels::monitor(plane, grid, ey_, n_ / 4, re_y_, im_y_, std::cos(phase), std::sin(phase));
  }

  std::uint64_t hash() const override { return hash_of(ex_, ey_, ez_, re_x_, im_x_, re_y_, im_y_); }

 private:
  Buffer<float> field(unsigned seed) const { return noise<float>(n_ * n_ * n_, -0.01, 0.01, seed); }

  int n_;
  int time_ = 0;
  Buffer<float> ex_ = field(1), ey_ = field(2), ez_ = field(3), hx_ = field(4), hy_ = field(5),
                hz_ = field(6);
  Buffer<unsigned char> material_ = noise<unsigned char>(n_ * n_ * n_, 0, 2);
  Buffer<float> re_x_ = Buffer<float>(n_ * n_), im_x_ = Buffer<float>(n_ * n_);
  Buffer<float> re_y_ = Buffer<float>(n_ * n_), im_y_ = Buffer<float>(n_ * n_);
};

const Registration<Fdtd> registration("fdtd", {.tiny = 7, .small = 40, .large = 220});

}  // namespace
}  // namespace ptxbind::bench
