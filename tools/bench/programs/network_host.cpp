// A training step of a two-layer perceptron on n samples. Activations and gradients are temporaries.
#include <algorithm>
#include <cmath>

#include "harness/program.hpp"
#include "network.hpp"

namespace ptxbind::bench {
namespace {

class Network : public Program {
 public:
  explicit Network(int rows) : rows_(rows) {}

  void step(Step& step) override {
    const auto t = static_cast<float>(++time_);
    const float rate = 1e-3F * std::sqrt(1 - std::pow(0.999F, t)) / (1 - std::pow(0.9F, t));
    const Slice<float> hidden = step.temporary<float>(size_);
    kernels::tanh_forward(elements(step), forward(step, first_, input_), hidden, size_);
    const Slice<float> output = forward(step, second_, hidden);

    const Slice<float> output_delta = step.temporary<float>(size_),
                       hidden_delta = step.temporary<float>(size_);
    kernels::squared_error_backward(elements(step), output, target_, output_delta, size_, rows_);
    kernels::matmul(tiles(step), output_delta, second_.weights, hidden_delta, rows_, width, width, true);
    kernels::tanh_backward(elements(step), hidden, hidden_delta, size_);
    learn(step, second_, hidden, output_delta, rate);
    learn(step, first_, input_, hidden_delta, rate);
  }

  std::uint64_t hash() const override { return hash_of(first_.weights, second_.weights); }

 private:
  static constexpr int width = 16;
  static constexpr int parameters = (width + 1) * width;

  struct Layer {
    Buffer<float> weights;  ///< the bias is the last row
    Buffer<float> mean = Buffer<float>(parameters), variance = Buffer<float>(parameters);
    Buffer<float> gradient = Buffer<float>(parameters);
  };

  Launch elements(const Step& step) const { return linear(size_, 256).on(step); }
  Launch tiles(const Step& step) const { return tiled(rows_, width, 1, {16, 16}).on(step); }

  Slice<float> forward(Step& step, const Layer& layer, const Slice<const float>& x) const {
    Slice<float> y = step.temporary<float>(size_);
    kernels::matmul(tiles(step), x, layer.weights, y, rows_, width, width, false);
    kernels::add_bias(elements(step), y, layer.weights.subspan(width * width), rows_, width);
    return y;
  }

  void learn(Step& step, Layer& layer, const Slice<const float>& x, const Slice<const float>& delta,
             float rate) const {
    const int parts = std::min(rows_ / 16, 924);
    const Slice<float> partial = step.temporary<float>(parts * parameters);
    kernels::weight_gradient(Launch{.grid = parts, .block = {width, width + 1}}.on(step), x, delta, partial,
                             rows_, width);
    kernels::sum_partials(linear(parameters, 64).on(step), partial, layer.gradient, parts, parameters);
    kernels::adam(linear(parameters, 256).on(step), layer.weights, layer.mean, layer.variance, layer.gradient,
                  rate, parameters);
  }

  int rows_;
  int size_ = rows_ * width;
  int time_ = 0;
  Buffer<float> input_ = noise<float>(size_, -1, 1, 1), target_ = noise<float>(size_, -1, 1, 2);
  Layer first_{noise<float>(parameters, -0.3, 0.3, 3)}, second_{noise<float>(parameters, -0.3, 0.3, 4)};
};

const Registration<Network> registration("network", {.tiny = 16, .small = 256, .large = 500'000});

}  // namespace
}  // namespace ptxbind::bench
