// A shallow-water step on n x n cells. The host reads the fastest wave, and chooses the time step from it.
#include <algorithm>

#include "flood.hpp"
#include "harness/program.hpp"

namespace ptxbind::bench {
namespace {

class Flood : public Program {
 public:
  explicit Flood(int n) : n_(n) { water_.h = noise<float>(size_, 1, 2); }

  void step(Step& step) override {
    const kernels::Mesh mesh{n_, n_, pitch_, 0.1F};
    const int blocks = std::min((n_ * n_ + 511) / 512, 512);
    kernels::speeds(linear(n_ * n_, 256).on(step), water_.view(), mesh, speed_);
    const Launch reduction =
        Launch{.grid = blocks, .block = 512, .shared_bytes = 512 * sizeof(float)}.on(step);
    kernels::reduce_max(reduction, speed_, partial_, n_ * n_);
    kernels::reduce_max(linear(512, 512).with_shared(512 * sizeof(float)).on(step), partial_, fastest_,
                        blocks);
    const float dt = 0.4F * mesh.dx / step.read(fastest_)[0];

    kernels::reflect_sides(linear(n_, 128).on(step), water_.view(), mesh);
    kernels::reflect_ends(linear(n_, 128).on(step), water_.view(), mesh);
    const Launch faces = tiled(n_ + 1, n_ + 1, 1, {16, 16}).on(step);
    kernels::fluxes(faces, water_.h, water_.hu, water_.hv, f_.h, f_.hu, f_.hv, mesh, 1);
    kernels::fluxes(faces, water_.h, water_.hv, water_.hu, g_.h, g_.hv, g_.hu, mesh, pitch_);
    kernels::advance(tiled(n_, n_, 1, {16, 16}).on(step), water_.view(), f_.view(), g_.view(), mesh, dt);
  }

  std::uint64_t hash() const override { return hash_of(water_.h, water_.hu, water_.hv); }

 private:
  struct Fields {
    explicit Fields(int size) : h(size), hu(size), hv(size) {}
    kernels::Water view() { return {h, hu, hv}; }
    Buffer<float> h, hu, hv;
  };

  int n_;
  int pitch_ = (n_ + 2 + 31) / 32 * 32;
  int size_ = pitch_ * (n_ + 2);
  Fields water_{size_}, f_{size_}, g_{size_};
  Buffer<float> speed_ = Buffer<float>(n_ * n_), partial_ = Buffer<float>(512), fastest_ = Buffer<float>(1);
};

const Registration<Flood> registration("flood", {.tiny = 12, .small = 200, .large = 2500});

}  // namespace
}  // namespace ptxbind::bench
