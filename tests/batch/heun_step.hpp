// One Heun step of 17 reference launches on an N x N periodic grid, for the tests and the benchmark.
#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <vector>

#include "copyunpad_wrapper.hpp"
#include "exchange_wrapper.hpp"
#include "madd2_wrapper.hpp"

namespace ptxbind::test {

class HeunStep {
 public:
  /// Each component's launches may have a queue of their own;
  /// `join` and `fork` stand around those that need all three.
  using Queues = std::array<Queue, 3>;

  explicit HeunStep(int n) : n_(n), regions_(n * n), stiffness_{0.01F} {
    for (int c = 0; c < 3; ++c) {
      padded_[c] = Buffer<float>(random_values(4 * n * n, c));
      for (Field* field : {&m_, &predicted_, &b_, &b2_}) (*field)[c] = Buffer<float>(n * n);
    }
    reset();
  }

  void reset() {
    for (int c = 0; c < 3; ++c) m_[c].upload(random_values(n_ * n_, 3 + c));
  }

  std::vector<float> result() const { return m_[2].to_host(); }

  void run(Queue queue, float dt) {
    run(
        {queue, queue, queue}, dt, [] {}, [] {});
  }

  template <class Join, class Fork>
  void run(const Queues& queues, float dt, const Join& join, const Fork& fork) {
    field(queues, b_, m_, join, fork);
    add(queues, predicted_, m_, 1, b_, dt);
    field(queues, b2_, predicted_, join, fork);
    add(queues, b_, b_, 0.5F, b2_, 0.5F);
    add(queues, m_, m_, 1, b_, dt);
  }

 private:
  using Field = std::array<Buffer<float>, 3>;

  static std::vector<float> random_values(int size, unsigned seed) {
    std::minstd_rand random(seed + 1);
    std::vector<float> values(size);
    for (float& value : values) value = static_cast<float>(random() % 2001) / 1000 - 1;
    return values;
  }

  template <class Join, class Fork>
  void field(const Queues& queues, Field& b, const Field& m, const Join& join, const Fork& fork) {
    const Launch tiles = tiled(n_, n_, 1, {32, 32});
    constexpr int periodic_in_x_and_y = 3;
    for (int c = 0; c < 3; ++c)
      reference::copyunpad(tiles.on(queues[c]), b[c], n_, n_, 1, padded_[c], 2 * n_, 2 * n_, 1);
    join();
    reference::addexchange(tiles.on(queues[0]), b[0], b[1], b[2], m[0], m[1], m[2], nullptr, 1, stiffness_,
                           regions_, 1, 1, 1, n_, n_, 1, periodic_in_x_and_y, 1);
    fork();
  }

  void add(const Queues& queues, Field& out, const Field& x, float a, const Field& y, float b) const {
    for (int c = 0; c < 3; ++c)
      reference::madd2(linear(n_ * n_, 512).on(queues[c]), out[c], x[c], a, y[c], b, n_ * n_);
  }

  int n_;
  Field padded_, m_, predicted_, b_, b2_;
  Buffer<std::uint8_t> regions_;
  Buffer<float> stiffness_;
};

}  // namespace ptxbind::test
