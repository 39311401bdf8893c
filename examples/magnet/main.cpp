// magnet [SIDE [STEPS [PICTURE]]]: relaxes a magnetic film from random spins into vortices, with plain
// launches and with a batch. Prints both speeds and writes the film as a picture whose hue is the direction
// of each spin.
#include <array>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <random>
#include <vector>

#include <ptxbind/ptxbind.hpp>

#include "magnet.hpp"

namespace {

using Spins = std::array<std::vector<float>, 3>;

class Film {
 public:
  explicit Film(int side) : side_(side), cells_(side * side) {
    std::mt19937 random(1);
    std::vector<float> values(cells_);
    for (int c = 0; c < 3; ++c) {
      for (float& value : values) value = std::normal_distribution<float>()(random);
      m_[c] = ptxbind::Buffer<float>(values);
      h_[c] = ptxbind::Buffer<float>(cells_);
    }
  }

  /// The same calls serve a stream and a batch.
  void step(ptxbind::Queue queue, float dt) {
    const ptxbind::Launch cells = ptxbind::linear(cells_).on(queue);
    for (int c = 0; c < 3; ++c) {
      kernels::field(ptxbind::tiled(side_, side_).on(queue), h_[c], m_[c], c == 2 ? 0.1F : 0.0F, side_);
      kernels::add_scaled(cells, m_[c], h_[c], dt, cells_);
    }
    kernels::normalize(cells, m_[0], m_[1], m_[2], cells_);
  }

  Spins spins() const { return {m_[0].to_host(), m_[1].to_host(), m_[2].to_host()}; }

 private:
  int side_;
  int cells_;
  std::array<ptxbind::Buffer<float>, 3> m_, h_;
};

/// Slow at first, so that the vortices are still there at the end.
float time_step(int step, int steps) { return 400.0F * (step + 1) / steps / std::max(steps, 2000); }

/// Prints the time of a step over the second half, by when a batch has compiled and tuned its plan.
template <class Step>
void time(const char* name, int steps, const Step& step) {
  for (int i = 0; i < steps / 2; ++i) step(time_step(i, steps));
  ptxbind::synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int i = steps / 2; i < steps; ++i) step(time_step(i, steps));
  ptxbind::synchronize();
  const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
  const int timed_steps = steps - steps / 2;
  std::cout << name << ": " << taken.count() / timed_steps << " us a step\n";
}

bool write_picture(const char* path, const Spins& m, int side) {
  // Each colour is brightest for spins along one of three directions, 120 degrees apart.
  constexpr float directions[3][2] = {{1, 0}, {-0.5F, 0.866F}, {-0.5F, -0.866F}};
  std::ofstream file(path, std::ios::binary);
  file << "P6\n" << side << ' ' << side << "\n255\n";
  for (std::size_t i = 0; i < m[0].size(); ++i) {
    for (const auto& [x, y] : directions)
      file.put(static_cast<char>(static_cast<int>(127.5F + 127 * (x * m[0][i] + y * m[1][i]))));
  }
  return file.flush().good();
}

}  // namespace

int main(int argc, char** argv) try {
  const int side = argc > 1 ? std::atoi(argv[1]) : 256;
  const int steps = argc > 2 ? std::atoi(argv[2]) : 200'000;
  const char* picture = argc > 3 ? argv[3] : "magnet.ppm";
  if (side < 1 || side > 30'000 || steps < 1)
    throw std::runtime_error("usage: magnet [SIDE [STEPS [PICTURE]]]");

  const ptxbind::Stream stream;
  Film plain(side);
  time("plain launches", steps, [&](float dt) { plain.step(stream, dt); });

  ptxbind::Batch batch(stream);
  Film batched(side);
  time("batch", steps, [&](float dt) {
    batched.step(batch, dt);
    batch.submit();
  });
  std::cout << batch.explain();

  const Spins result = batched.spins();
  if (result != plain.spins()) throw std::runtime_error("the results differ");
  if (!write_picture(picture, result, side)) throw std::runtime_error(std::string("cannot write ") + picture);
  std::cout << "both gave the same bits; wrote " << picture << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
