#include <cmath>
#include <limits>
#include <thread>

#include "arrays.hpp"

namespace ptxbind::test {
namespace {

using namespace bundled;

/// z + x*y, wrapping for integers and otherwise with more precision than the kernels have.
template <class T>
class Exact {
 public:
  explicit Exact(T z = {}) : sum_(widened(z)), magnitude_(std::is_integral_v<T> ? 0 : size_of(sum_)) {}

  void add_product(T x, T y) {
    const Wide product = widened(x) * widened(y);
    sum_ += product;
    magnitude_ += size_of(product);
  }

  bool matches(T result) const {
    if constexpr (std::is_integral_v<T>) {
      return result == static_cast<T>(sum_);
    } else {
      const auto epsilon = std::numeric_limits<decltype(std::abs(result))>::epsilon();
      return size_of(widened(result) - sum_) <= 4 * epsilon * magnitude_;
    }
  }

 private:
  using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, std::complex<long double>>;

  static Wide widened(T value) { return static_cast<Wide>(value); }
  static long double size_of(Wide value) { return std::abs(std::real(value)) + std::abs(std::imag(value)); }

  Wide sum_;
  long double magnitude_;
};

template <Nans nans = Nans::propagate, class T>
T sum_of(const Strided<T>& x, const Strided<T>& y) {
  const Guarded result(std::vector<T>{T(5)});
  mulsum<nans>(result, x, y);
  return result.values()[0];
}

/// The index in memory of element `i`, for a stride in elements.
std::size_t index_of(std::size_t i, int stride, std::size_t memory_size) {
  return (stride < 0 ? memory_size - 1 : 0) + i * stride;
}

TEMPLATE_TEST_CASE("mulsum overwrites its result, and mulsum_add adds to each element", "", std::int8_t,
                   std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t, std::int64_t,
                   std::uint64_t, float, double, std::complex<float>, std::complex<double>) {
  NEEDS_FAMILIES();
  using T = TestType;
  for (const VectorCase& vector : affordable(vector_cases())) {
    INFO(vector.name());
    const auto xs = random_values<T>(vector.count, 1), ys = random_values<T>(vector.count, 2);
    const auto zs = random_values<T>(vector.count, 3);
    const Guarded x(xs, vector.placement, 0), y(ys, vector.placement, 1), z(zs, vector.placement, 2);
    mulsum_add(z, x, y);
    const std::vector<T> results = z.values();

    Exact<T> sum;
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < vector.count; ++i) {
      sum.add_product(xs[i], ys[i]);
      Exact<T> element(zs[i]);
      element.add_product(xs[i], ys[i]);
      wrong += element.matches(results[i]) ? 0 : 1;
    }
    CHECK(wrong == 0);
    CHECK(sum.matches(sum_of<Nans::propagate, T>(x, y)));
  }
}

TEMPLATE_TEST_CASE("Strides skip, repeat and reverse", "", std::int16_t, float, std::complex<double>) {
  NEEDS_FAMILIES();
  using T = TestType;
  constexpr std::size_t count = 9001, size = 3 * count;
  constexpr int bytes = sizeof(T);
  const auto xs = random_values<T>(size, 1), ys = random_values<T>(size, 2), zs = random_values<T>(size, 3);
  const Guarded x(xs), y(ys), z(zs);

  for (const auto& [sx, sy, sz] : {std::array{1, -1, 0}, {3, 0, -2}, {0, 0, 0}, {-3, 2, 3}, {1, 1, -1}}) {
    INFO("strides " << sx << " " << sy << " " << sz);
    std::vector<Exact<T>> expected(zs.begin(), zs.end());
    Exact<T> sum;
    for (std::size_t i = 0; i < count; ++i) {
      expected[index_of(i, sz, size)].add_product(xs[index_of(i, sx, size)], ys[index_of(i, sy, size)]);
      sum.add_product(xs[index_of(i, sx, size)], ys[index_of(i, sy, size)]);
    }
    z.upload(zs);
    mulsum_add(strided(z, count, sz * bytes), strided(x, count, sx * bytes), strided(y, count, sy * bytes));
    const std::vector<T> results = z.values();
    CHECK(std::equal(expected.begin(), expected.end(), results.begin(), std::mem_fn(&Exact<T>::matches)));
    CHECK(sum.matches(sum_of(strided(x, count, sx * bytes), strided(y, count, sy * bytes))));
  }
}

TEST_CASE("A complex stride need only be a multiple of one part") {
  NEEDS_FAMILIES();
  Buffer<float> records{1, 2, -9, 3, 4, -9};
  const auto numbers = strided(records.slice().as<std::complex<float>>(), 2, 12);
  CHECK(sum_of(numbers, numbers) == std::complex<float>(-10, 28));
}

TEMPLATE_TEST_CASE("The NaN variant skips a pair if either input is NaN", "", float, double,
                   std::complex<float>, std::complex<double>) {
  NEEDS_FAMILIES();
  using T = TestType;
  std::vector<T> xs(9000, T(2)), ys(9000, T(3)), expected(9000, T(6));
  for (const std::size_t i : {0, 4500, 8998}) {
    xs[i] = T(NAN);
    ys[i + 1] = T(NAN);
    if constexpr (!std::is_floating_point_v<T>) ys[i + 1] = T(1, NAN);
    expected[i] = expected[i + 1] = 0;
  }
  Buffer<T> x(xs), y(ys), z(9000);
  CHECK(sum_of<Nans::skip, T>(x, y) == T(6 * 8994));
  CHECK(std::isnan(std::real(sum_of<Nans::propagate, T>(x, y))));
  mulsum_add<Nans::skip>(z, x, y);
  CHECK(z.to_host() == expected);
  mulsum_add(z, x, y);
  CHECK(std::isnan(std::real(z.to_host()[1])));
}

TEST_CASE("The error of a float sum does not grow with its length") {
  NEEDS_FAMILIES();
  // A running float sum of 2^22 of these is 4% off.
  const std::uint64_t count = GENERATE(1ULL << 10, 1ULL << 16, on_real_gpu() ? 1ULL << 33 : 1ULL << 22);
  Buffer<float> tenth{0.1F}, one{1};
  const double sum = sum_of(strided(tenth, count, 0), strided(one, count, 0));
  CHECK(std::abs(sum / (double{0.1F} * count) - 1) < 3e-7);
}

TEST_CASE("A sum has the same bits on every run and stream, at any alignment") {
  NEEDS_FAMILIES();
  const auto values = random_values<double>(on_real_gpu() ? 3'000'001 : 30'001, 1);
  const Guarded aligned(values), unaligned(values, Placement::unaligned);
  const double expected = sum_of<Nans::propagate, double>(aligned, aligned);

  constexpr std::size_t streams = 4, runs = 10;
  Buffer<double> results(streams * runs);
  std::vector<std::thread> threads;
  for (std::size_t thread = 0; thread < streams; ++thread) {
    threads.emplace_back([&, thread] {
      const Stream stream(Stream::Mode::non_blocking);
      for (std::size_t run = 0; run < runs; ++run) {
        mulsum(results.subspan(thread * runs + run, 1), aligned, run % 2 == 0 ? aligned : unaligned, stream);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(results.to_host() == std::vector<double>(streams * runs, expected));
}

TEST_CASE("mulsum works on each device") {
  NEEDS_FAMILIES();
  SKIP_UNLESS(!on_real_gpu(), "needs the simulator's two devices");
  if (!in_child({"PTXBIND_DRIVER=sim:devices=2"})) return;
  for (const int ordinal : {0, 1, 0}) {
    const DeviceScope scope{Device(ordinal)};
    Buffer<int> twos(std::vector<int>(10'000, 2));
    CHECK(sum_of<Nans::propagate, int>(twos, twos) == 40'000);
  }
}

TEST_CASE("Overlap that cannot race is allowed") {
  NEEDS_FAMILIES();
  Buffer<int> pairs{1, 2, 3, 4, 5, 6};
  const auto even = strided(pairs, 3, 8), odd = strided(pairs.subspan(1), 3, 8);
  mulsum_add(even, odd, even);
  CHECK(pairs.to_host() == std::vector{3, 2, 15, 4, 35, 6});
  mulsum(pairs.subspan(1, 1), odd, odd);
  CHECK(pairs.to_host() == std::vector{3, 56, 15, 4, 35, 6});
}

TEST_CASE("mulsum refuses wrong sizes, strides and overlap, and writes nothing") {
  NEEDS_FAMILIES();
  const auto values = random_values<float>(10, 1);
  Buffer<float> x(values), y(values), shorter(9);
  const auto first = x.subspan(0, 1);
  CHECK_THROWS_WITH(mulsum(first, y, shorter), "mulsum: y has 9 elements, but x has 10");
  CHECK_THROWS_WITH(mulsum(x, y, y), mentions("the result has 10 elements, but a sum has 1"));
  CHECK_THROWS_WITH(mulsum_add(x, shorter, shorter), mentions("z has 10 elements, but x has 9"));
  CHECK_THROWS_WITH(mulsum(first, strided(y, 10, 2), y), mentions("not a multiple of its alignment"));
  for (const std::int64_t stride :
       {std::int64_t{8}, std::int64_t{-8}, std::numeric_limits<std::int64_t>::min()}) {
    CHECK_THROWS_WITH(mulsum(first, y, strided(y, 10, stride)), mentions("reach past its 40 bytes"));
  }
  CHECK_THROWS_WITH(mulsum(first, y, strided(y.subspan(0, 0), 10, 0)), mentions("reach past its 0 bytes"));
  CHECK_THROWS_WITH(mulsum_add(x, strided(x, 10, -4), y), mentions("z overlaps x"));
  CHECK_THROWS_WITH(mulsum_add(x, y, strided(x.subspan(3), 10, 0)), mentions("z overlaps y"));
  CHECK_THROWS_WITH(mulsum_add(x.subspan(1), x.subspan(0, 9), shorter), mentions("z overlaps x"));
  const auto crowded = strided(x.slice().as<std::complex<float>>(), 5, 4);
  CHECK_THROWS_WITH(mulsum_add(crowded, crowded, crowded), mentions("each element of z overlaps the next"));
  CHECK(x.to_host() == values);
}

}  // namespace
}  // namespace ptxbind::test
