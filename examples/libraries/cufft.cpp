// Smooths the three components of a field in Fourier space, with one plan, with three,
// and with a batched one.
#include <cufft.h>

#include <array>
#include <cmath>
#include <deque>
#include <random>
#include <vector>

#include "compare.hpp"
#include "steps.hpp"

namespace {

constexpr int cells = 256 * 256;

/// A transform and its inverse, of `count` arrays at a time. `To` is a Batch, or the stand-in for one.
template <class To>
class Transforms {
 public:
  Transforms(To& to, const std::string& name, int nx, int ny, int count)
      : to_(to), forward_key_(name + " forward"), backward_key_(name + " backward") {
    std::array size{ny, nx};
    check(cufftPlanMany(&forward_, 2, size.data(), nullptr, 1, 0, nullptr, 1, 0, CUFFT_R2C, count), "a plan");
    check(cufftPlanMany(&backward_, 2, size.data(), nullptr, 1, 0, nullptr, 1, 0, CUFFT_C2R, count),
          "a plan");
  }
  Transforms(const Transforms&) = delete;

  // Trap: a handle is a small number, which cuFFT gives to the next plan. The batch would see the same call,
  // and replay the old plan's kernels on its freed memory.
  ~Transforms() {
    to_.forget(forward_key_);
    to_.forget(backward_key_);
    ptxbind::synchronize();
    cufftDestroy(forward_);
    cufftDestroy(backward_);
  }

  // Trap: a plan has a work area. Naming the plan keeps its calls in order,
  // and lets other plans' calls run beside them.
  void forward(const ptxbind::Slice<float>& values, const ptxbind::Slice<ptxbind::float2>& spectrum) {
    to_.call(forward_key_, {values}, {spectrum}, {forward_key_},
             [plan = forward_, in = values.data(), out = complex(spectrum)](CUstream_st* stream) {
               check(cufftSetStream(plan, stream), "cufftSetStream");
               check(cufftExecR2C(plan, in, out), "cufftExecR2C");
             });
  }

  // Trap: a complex-to-real transform overwrites its input, so the spectrum counts as written.
  void backward(const ptxbind::Slice<ptxbind::float2>& spectrum, const ptxbind::Slice<float>& values) {
    to_.call(backward_key_, {}, {spectrum, values}, {backward_key_},
             [plan = backward_, in = complex(spectrum), out = values.data()](CUstream_st* stream) {
               check(cufftSetStream(plan, stream), "cufftSetStream");
               check(cufftExecC2R(plan, in, out), "cufftExecC2R");
             });
  }

 private:
  static cufftComplex* complex(const ptxbind::Slice<ptxbind::float2>& spectrum) {
    return reinterpret_cast<cufftComplex*>(spectrum.data());
  }

  To& to_;
  std::string forward_key_, backward_key_;
  cufftHandle forward_ = 0, backward_ = 0;
};

/// The components, as three arrays or as one.
class Field {
 public:
  explicit Field(int arrays) : components_an_array_(3 / arrays) {
    for (int i = 0; i < arrays; ++i) {
      values_.emplace_back(components_an_array_ * cells);
      spectra_.emplace_back(components_an_array_ * cells);
    }
  }

  /// Starts from noise around 1, and adds the smoothed field to `results`.
  template <class To>
  void smooth(To& to, const char* name, int plans, int nx, std::vector<float>& results) {
    const int ny = cells / nx, waves = components_an_array_ * (nx / 2 + 1) * ny;
    std::deque<Transforms<To>> transforms;
    for (int i = 0; i < plans; ++i)
      transforms.emplace_back(to, "plan " + std::to_string(i), nx, ny, components_an_array_);
    std::mt19937 random(1);
    std::vector<float> noise(values_[0].size());
    for (ptxbind::Buffer<float>& values : values_) {
      for (float& value : noise) value = std::uniform_real_distribution<float>(0, 2)(random);
      values.upload(noise);
    }

    run(name, to, [&] {
      for (std::size_t i = 0; i < values_.size(); ++i) {
        transforms[i % plans].forward(values_[i], spectra_[i]);
        kernels::damp(ptxbind::linear(waves).on(to), spectra_[i], nx, ny, waves);
        transforms[i % plans].backward(spectra_[i], values_[i]);
      }
    });

    for (const ptxbind::Buffer<float>& values : values_) {
      for (const float value : values.to_host()) {
        require(std::abs(value - 1) < 0.1F, "the field is not smooth");
        results.push_back(value);
      }
    }
  }

 private:
  int components_an_array_;
  std::vector<ptxbind::Buffer<float>> values_;
  std::vector<ptxbind::Buffer<ptxbind::float2>> spectra_;
};

}  // namespace

int main() {
  return compare([](auto& to) {
    std::vector<float> results;
    Field apart(3), together(1);
    apart.smooth(to, "one plan", 1, 256, results);
    apart.smooth(to, "one plan, made again for another shape", 1, 512, results);
    apart.smooth(to, "three plans", 3, 256, results);
    together.smooth(to, "one batched plan", 1, 256, results);
    return results;
  });
}
