// A velocity Verlet step of n x n x n particles, with a thermostat.
#include "harness/program.hpp"
#include "particles.hpp"

namespace ptxbind::bench {
namespace {

class Particles : public Program {
 public:
  explicit Particles(int side)
      : count_(side * side * side), system_{count_, spacing * static_cast<float>(side), 0.002F, 1, 1} {
    kernels::build_lattice(linear(count_), position_, neighbours_, side, spacing);
  }

  void step(Step& step) override {
    const Launch all = linear(count_, 256).on(step);
    kernels::kick(all, velocity_, force_, system_);
    kernels::drift(all, position_, velocity_, system_);
    kernels::wrap(all, position_, system_);
    kernels::pair_forces(linear(count_, 128).on(step), force_, position_, neighbours_, system_);
    kernels::kick(all, velocity_, force_, system_);
    kernels::thermostat(all, velocity_, 0.99F, 0.02F, ++time_, system_);
  }

  std::uint64_t hash() const override {
    return hash_of(position_.slice().as<float>(), velocity_.slice().as<float>(), force_.slice().as<float>());
  }

 private:
  static constexpr float spacing = 1.13F;

  int count_;
  kernels::System system_;
  unsigned time_ = 0;
  Buffer<float4> position_ = Buffer<float4>(count_), velocity_ = Buffer<float4>(count_);
  Buffer<float4> force_ = Buffer<float4>(count_);
  Buffer<int> neighbours_ = Buffer<int>(6 * count_);
};

const Registration<Particles> registration("particles", {.tiny = 5, .small = 24, .large = 150});

}  // namespace
}  // namespace ptxbind::bench
