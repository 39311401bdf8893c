// The 91 reference kernels, imported or generated, against plain loops.
#include <cmath>
#include <functional>
#include <map>
#include <random>

#include <fmt/core.h>

#include "copyunpad_wrapper.hpp"
#include "elembinop.hpp"
#include "exchange_wrapper.hpp"
#include "madd2_wrapper.hpp"
#include "support/gpu.hpp"

using namespace ptxbind;

namespace {

/// Positive, and from few enough values that some are equal.
template <class T>
std::vector<T> random_values(std::size_t size, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<T> values(size);
  for (T& value : values) value = static_cast<T>(1 + random() % 9) / 3;
  return values;
}

void check_copyunpad() {
  const std::vector<float> padded = test::counting<float>(11 * 9 * 4);
  Buffer<float> corner(7 * 5 * 3);
  reference::copyunpad(tiled(7, 5, 3), corner, 7, 5, 3, Buffer<float>(padded), 11, 9, 4);
  std::vector<float> expected(corner.size());
  for (int i = 0; i < 7 * 5 * 3; ++i) expected[i] = padded[(i / 35 * 9 + i / 7 % 5) * 11 + i % 7];
  CHECK(corner.to_host() == expected);
}

}  // namespace

TEST_CASE("imported madd2 matches a loop") {
  constexpr int n = 1001;
  const auto x = random_values<float>(n, 1);
  const auto y = random_values<float>(n, 2);
  Buffer<float> out(n);
  reference::madd2(linear(n), out, Buffer<float>(x), 0.3F, Buffer<float>(y), 0.7F, n);
  const std::vector<float> result = out.to_host();
  for (int i = 0; i < n; ++i) REQUIRE(result[i] == std::fma(x[i], 0.3F, y[i] * 0.7F));
  CHECK_THROWS_WITH(reference::madd2(linear(n), out, out, 1, out, 1, 1L << 32), mentions("cannot hold"));
}

TEST_CASE("imported copyunpad picks sm_75, and gives the same with each of its 13 targets") {
  const Module& module = reference::copyunpad_wrapper_module;
  CHECK(module.image().target == "sm_75");
  REQUIRE(module.images().size() == 13);
  for (const ImageInfo& image : module.images()) {
    set_target(module, image.target);
    check_copyunpad();
    CHECK(module.kernel("copyunpad").image().target == image.target);
  }
  set_target(module, "");
}

TEST_CASE("imported copyunpad runs on a simulated sm_30") {
  if (!test::in_child({"PTXBIND_DRIVER=sim:sm=30"})) return;
  check_copyunpad();
  CHECK(reference::copyunpad_wrapper_module.image().target == "sm_30");
}

TEST_CASE("imported addexchange matches a loop") {
  constexpr int size[3] = {9, 5, 3};
  constexpr int strides[3] = {1, 9, 45};
  constexpr int cells = 135;
  constexpr float weights[3] = {0.5F, 0.7F, 0.9F};
  const int periodic = GENERATE(range(0, 8));
  const auto m = random_values<float>(3 * cells, 3);
  const auto stiffness = random_values<float>(3, 4);
  std::vector<std::uint8_t> regions(cells);
  for (int i = 0; i < cells; ++i) regions[i] = i % 7 < 3 ? 1 : 0;
  const Buffer<float> device_m(m);
  Buffer<float> b(3 * cells);
  reference::addexchange(tiled(9, 5, 3), b, b.subspan(cells), b.subspan(2 * cells), device_m,
                         device_m.subspan(cells), device_m.subspan(2 * cells), nullptr, 2,
                         Buffer<float>(stiffness), Buffer<std::uint8_t>(regions), weights[0], weights[1],
                         weights[2], 9, 5, 3, periodic, 1);
  const std::vector<float> result = b.to_host();
  for (int i = 0; i < 3 * cells; ++i) {
    double expected = 0;
    for (int side = 0; side < 6; ++side) {
      const int axis = side / 2;
      const int position = i / strides[axis] % size[axis];
      const int next = position + (side % 2 == 0 ? -1 : 1);
      if ((next < 0 || next == size[axis]) && (periodic >> axis & 1) == 0) continue;
      const int j = i + ((next + size[axis]) % size[axis] - position) * strides[axis];
      expected += weights[axis] * stiffness[regions[i % cells] + regions[j % cells]] * (m[j] - m[i]) / 2;
    }
    REQUIRE(result[i] == Approx(expected).margin(1e-5));
  }
}

TEMPLATE_TEST_CASE("each kernel of elembinop.cu matches a loop", "", float, double) {
  using T = TestType;
  const std::map<std::string, std::function<T(T, T)>> operations{
      {"add", std::plus{}},
      {"sub", std::minus{}},
      {"mul", std::multiplies{}},
      {"div", std::divides{}},
      {"gt", std::greater{}},
      {"gte", std::greater_equal{}},
      {"lt", std::less{}},
      {"lte", std::less_equal{}},
      {"eq", std::equal_to{}},
      {"ne", std::not_equal_to{}},
      {"pow", [](T a, T b) { return std::pow(a, b); }}};
  REQUIRE(reference::elembinop_module.kernels().size() == 88);
  for (const auto& [name, operation] : operations) {
    for (const std::string form : {"vv", "vs", "sv", "ss"}) {
      const int n = form == "ss" ? 1 : 300;
      const auto a = random_values<T>(n, 5);
      const auto b = random_values<T>(n, 6);
      Buffer<T> left(a);
      Buffer<T> right(b);
      const std::string kernel = fmt::format("{}_{}_f{}", name, form, 8 * sizeof(T));
      reference::elembinop_module.kernel(kernel)(linear(n), left, right, n);
      const std::vector<T> result = (form == "sv" ? right : left).to_host();
      const T tolerance = name == "pow" ? 4 * std::numeric_limits<T>::epsilon() : 0;
      int wrong = 0;
      for (int i = 0; i < n; ++i) {
        const T expected = operation(a[form[0] == 'v' ? i : 0], b[form[1] == 'v' ? i : 0]);
        wrong += std::abs(result[i] - expected) <= tolerance * std::abs(expected) ? 0 : 1;
      }
      INFO(kernel);
      CHECK(wrong == 0);
    }
  }
}
