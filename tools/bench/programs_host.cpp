// Batches on programs that they were not tuned to.
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "programs.hpp"
#include "steps.hpp"

namespace ptxbind::bench {
namespace {

template <class T>
std::vector<T> ripples(int size, float offset, float amplitude) {
  std::vector<T> values(size);
  for (int i = 0; i < size; ++i)
    values[i] = static_cast<T>(offset + amplitude * std::sin(0.7F * static_cast<float>(i)));
  return values;
}

void waves(int n) {
  Buffer<float> ez(n * n), hx(n * n), hy(n * n);
  const Buffer<float> loss(ripples<float>(n * n, 0.999F, 0.001F));
  const auto step = [&](const Destination& to, float dt) {
    const Launch cells = tiled(n, n).on(to);
    kernels::update_hx(cells, hx, ez, 100 * dt, n, n);
    kernels::update_hy(cells, hy, ez, 100 * dt, n, n);
    kernels::update_ez(cells, ez, hx, hy, 100 * dt, n, n);
    for (Buffer<float>* field : {&ez, &hx, &hy}) kernels::absorb(linear(n * n).on(to), *field, loss, n * n);
    kernels::excite(Launch{}.on(to), ez, n * n / 2 + n / 2, dt);
  };
  const auto reset = [&] {
    for (Buffer<float>* field : {&ez, &hx, &hy}) field->fill(0);
  };
  compare_steps(fmt::format("waves, N={}", n),
                {.parts = {step}, .reset = reset, .result = [&] { return ez.to_host(); }}, Stream());
}

void video(int width, int height) {
  struct Plane {
    int width, height, size = width * height;
    Buffer<unsigned char> in{ripples<unsigned char>(size, 128, 100)}, out{Buffer<unsigned char>(size)};
    Buffer<float> image{Buffer<float>(size)}, across{Buffer<float>(size)}, blurred{Buffer<float>(size)};
  };
  std::array planes{Plane{width, height}, Plane{width / 2, height / 2}, Plane{width / 2, height / 2}};
  const auto frame = [&](const Destination& to, float dt) {
    for (Plane& plane : planes) {
      const Launch pixels = linear(plane.size).on(to);
      const Launch tiles = tiled(plane.width, plane.height).on(to);
      kernels::to_float(pixels, plane.image, plane.in, plane.size);
      kernels::blur(tiles, plane.across, plane.image, plane.width, plane.height, 1, 0, 2);
      kernels::blur(tiles, plane.blurred, plane.across, plane.width, plane.height, 0, 1, 2);
      kernels::sharpen(pixels, plane.image, plane.blurred, 500 * dt, plane.size);
      kernels::to_bytes(pixels, plane.out, plane.image, 0.9F, plane.size);
    }
  };
  compare_steps(fmt::format("video filter, {}x{}", width, height),
                {.parts = {frame},
                 .reset = [] {},
                 .result = [&] { return planes[1].out.slice().as<float>().to_host(); }},
                Stream());
}

void perceptron(int width) {
  constexpr int layers = 6;
  std::vector<Buffer<float>> weights;
  weights.reserve(layers);
  for (int i = 0; i < layers; ++i) weights.emplace_back(ripples<float>(width * width, 0, 0.1F));
  const Buffer<float> bias(ripples<float>(width, 0.1F, 0.2F));
  Buffer<float> x(width), y(width);
  const auto sample = [&](const Destination& to, float dt) {
    for (const Buffer<float>& matrix : weights) {
      kernels::multiply_rows(Launch{.grid = width, .block = 32}.on(to), y, matrix, x, width);
      kernels::add_scaled(linear(width).on(to), y, bias, 1, width);
      kernels::activate(linear(width).on(to), y, width);
      kernels::add_scaled(linear(width).on(to), y, x, dt, width);
      std::swap(x, y);
    }
  };
  compare_steps(fmt::format("perceptron, width {}", width),
                {.parts = {sample}, .reset = [&] { x.fill(1); }, .result = [&] { return x.to_host(); }},
                Stream());
}

const Section section("programs", [] {
  for (const int n : {200, 3000}) waves(n);
  video(640, 360);
  video(3840, 2160);
  for (const int width : {300, 4000}) perceptron(width);
});

}  // namespace
}  // namespace ptxbind::bench
