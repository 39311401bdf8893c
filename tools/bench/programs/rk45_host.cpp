// An accepted Dormand-Prince step shaped like mumax3's in two dimensions: 89 launches, 20 fills, 6 copies, 36
// cuFFT calls and 2 reads that the host waits for, on buffers from a pool.
#include <cufft.h>

#include <array>
#include <string>

#include "copyunpad_wrapper.hpp"
#include "exchange_wrapper.hpp"
#include "harness/program.hpp"
#include "madd2_wrapper.hpp"
#include "rk45.hpp"

namespace ptxbind::bench {
namespace {

using Field = std::array<Slice<float>, 3>;

struct Term {
  const Field& field;
  float factor;
};

/// What a component's transforms need.
struct Transforms {
  Slice<float> padded, spectrum;
  cufftHandle forward = 0, backward = 0;
  std::string forward_key, backward_key;
};

/// As in mumax3, all components share two plans, and x and z share their arrays. Or each has its own.
template <bool has_own_plans>
class Solver : public Program {
 public:
  explicit Solver(int n)
      : n_(n),
        tensor_(std::vector<float>((n + 1) * (n + 1), -0.05F / static_cast<float>(n * n))),
        regions_(n * n) {
    for (int i = 0; i < 24; ++i) pool_.emplace_back(Buffer<float>(n * n));
    m_ = take();
    k1_ = take();
    for (int c = 0; c < 3; ++c) {
      Transforms& own = transforms_[c];
      if (c < plans) {
        cufftPlan2d(&own.forward, 2 * n, 2 * n, CUFFT_R2C);
        cufftPlan2d(&own.backward, 2 * n, 2 * n, CUFFT_C2R);
        own.forward_key = "forward " + std::to_string(c);
        own.backward_key = "backward " + std::to_string(c);
      } else {
        own = transforms_[0];
      }
      if (has_own_plans || c < 2) {
        own.padded = Buffer<float>(4 * n * n);
        own.spectrum = Buffer<float>(spectrum_size());
      }
    }
    for (int c = 0; c < 3; ++c) m_[c].copy_from(noise<float>(n * n, -1, 1, c));
  }
  Solver(const Solver&) = delete;
  ~Solver() override {
    for (int c = 0; c < plans; ++c) {
      cufftDestroy(transforms_[c].forward);
      cufftDestroy(transforms_[c].backward);
    }
  }

  void step(Step& to) override {
    stages(to, 1e-3F + 1e-6F * static_cast<float>(++time_ % 100));
    to.read(largest_);
    find_largest(to, k2_);
    to.read(largest_);
    for (int c = 0; c < 3; ++c) k1_[c].copy_from(k2_[c], to);
    give_back(k2_);
  }

  std::uint64_t hash() const override { return hash_of(m_[0], m_[1], m_[2]); }

 private:
  static constexpr int plans = has_own_plans ? 3 : 1;

  void stages(Step& to, float h) {
    const Field m0 = take();
    k2_ = take();
    const Field k3 = take(), k4 = take(), k5 = take(), k6 = take();
    for (int c = 0; c < 3; ++c) m0[c].copy_from(m_[c], to);
    for (int c = 0; c < 3; ++c) reference::madd2(cells().on(to), m_[c], m_[c], 1, k1_[c], h / 5, n_ * n_);
    torque(to, k2_);
    sum(to, m_, {{m0, 1}, {k1_, h * 3 / 40}, {k2_, h * 9 / 40}});
    torque(to, k3);
    sum(to, m_, {{m0, 1}, {k1_, h * 44 / 45}, {k2_, h * -56 / 15}, {k3, h * 32 / 9}});
    torque(to, k4);
    sum(to, m_,
        {{m0, 1},
         {k1_, h * 19372 / 6561},
         {k2_, h * -25360 / 2187},
         {k3, h * 64448 / 6561},
         {k4, h * -212 / 729}});
    torque(to, k5);
    sum(to, m_,
        {{m0, 1},
         {k1_, h * 9017 / 3168},
         {k2_, h * -355 / 33},
         {k3, h * 46732 / 5247},
         {k4, h * 49 / 176},
         {k5, h * -5103 / 18656}});
    torque(to, k6);
    sum(to, m_,
        {{m0, 1},
         {k1_, h * 35 / 384},
         {k3, h * 500 / 1113},
         {k4, h * 125 / 192},
         {k5, h * -2187 / 6784},
         {k6, h * 11 / 84}});
    torque(to, k2_);
    sum(to, m0,
        {{k1_, 71.F / 57600},
         {k3, -71.F / 16695},
         {k4, 71.F / 1920},
         {k5, -17253.F / 339200},
         {k6, 22.F / 525},
         {k2_, -1.F / 40}});
    find_largest(to, m0);
    for (const Field* field : {&m0, &k3, &k4, &k5, &k6}) give_back(*field);
  }

  int spectrum_size() const { return 2 * (n_ + 1) * 2 * n_; }
  Launch cells() const { return linear(n_ * n_, 512); }
  static Launch tiles(int nx, int ny) { return tiled(nx, ny, 1, {32, 32}); }

  Field take() {
    Field field;
    for (Slice<float>& component : field) {
      component = pool_.back();
      pool_.pop_back();
    }
    return field;
  }

  void give_back(const Field& field) { pool_.insert(pool_.end(), field.begin(), field.end()); }

  template <int Count>
  void sum(Step& to, const Field& out, const Term (&terms)[Count]) const {
    for (int c = 0; c < 3; ++c) {
      kernels::Sum<Count> arguments{};
      for (int t = 0; t < Count; ++t) {
        arguments.values[t] = terms[t].field[c];
        arguments.factors[t] = terms[t].factor;
      }
      kernels::weighted_sum<Count>(cells().on(to), out[c], arguments, n_ * n_);
    }
  }

  void find_largest(Step& to, const Field& field) {
    largest_.fill(0, to);
    kernels::largest_square(Launch{.grid = 8, .block = 512}.on(to), largest_, field[0], field[1], field[2],
                            n_ * n_);
  }

  void transform(Step& to, int component, bool forward) {
    const Transforms& own = transforms_[component];
    const auto call = [plan = forward ? own.forward : own.backward, forward, real = own.padded.data(),
                       complex = reinterpret_cast<cufftComplex*>(own.spectrum.data())](CUstream_st* stream) {
      cufftSetStream(plan, stream);
      forward ? cufftExecR2C(plan, real, complex) : cufftExecC2R(plan, complex, real);
    };
    const std::string& key = forward ? own.forward_key : own.backward_key;
    if (!has_own_plans) return to.call(key, {}, {own.padded, own.spectrum}, {}, call);
    to.call(key, {}, {own.padded, own.spectrum}, {key}, call);
  }

  void to_spectrum(Step& to, int component) {
    transforms_[component].padded.fill(0, to);
    kernels::pad_scaled(tiles(n_, n_).on(to), transforms_[component].padded, 2 * n_, m_[component], n_, n_,
                        nullptr, 0.9F);
    transform(to, component, true);
  }

  void from_spectrum(Step& to, int component, const Field& field) {
    transform(to, component, false);
    reference::copyunpad(tiles(n_, n_).on(to), field[component], n_, n_, 1, transforms_[component].padded,
                         2 * n_, 2 * n_, 1);
  }

  void torque(Step& to, const Field& b) {
    kernels::normalize(cells().on(to), m_[0], m_[1], m_[2], nullptr, n_ * n_);
    const Launch frequencies = tiles(n_ + 1, 2 * n_).on(to);
    to_spectrum(to, 2);
    kernels::multiply_z(frequencies, transforms_[2].spectrum, tensor_, n_ + 1, 2 * n_);
    from_spectrum(to, 2, b);
    for (int c = 0; c < 2; ++c) to_spectrum(to, c);
    kernels::multiply_xy(frequencies, transforms_[0].spectrum, transforms_[1].spectrum, tensor_, tensor_,
                         tensor_, n_ + 1, 2 * n_);
    for (int c = 0; c < 2; ++c) from_spectrum(to, c, b);
    reference::addexchange(tiles(n_, n_).on(to), b[0], b[1], b[2], m_[0], m_[1], m_[2], nullptr, 1,
                           stiffness_, regions_, 1, 1, 1, n_, n_, 1, 0, 1);
    kernels::torque(cells().on(to), b[0], b[1], b[2], m_[0], m_[1], m_[2], 0.1F, n_ * n_);
  }

  int n_;
  int time_ = 0;
  std::array<Transforms, 3> transforms_;
  Buffer<float> tensor_;
  Buffer<std::uint8_t> regions_;
  Buffer<float> stiffness_{0.5F};
  Buffer<float> largest_{0.0F};
  std::vector<Slice<float>> pool_;
  Field m_, k1_, k2_;
};

// It needs cuFFT and kernels from outside the repository, so the means must not depend on it.
const Registration<Solver<false>> with_shared_plans("rk45", {.small = 128}, /*counts_in_means=*/false);
const Registration<Solver<true>> with_own_plans("rk45-plans", {.small = 128}, /*counts_in_means=*/false);

}  // namespace
}  // namespace ptxbind::bench
