#include <cmath>
#include <limits>
#include <numeric>

#include "arrays.hpp"

namespace ptxbind::test {
namespace {

using namespace bundled;

/// What `reduce` writes to one element between guards.
template <class T, class Reduce>
T written_by(const Reduce& reduce) {
  const Guarded result(std::vector<T>{T(5)});
  reduce(Span<T>(result));
  return result.values()[0];
}

#define VALUE_OF(function, x) written_by<T>([&](Span<T> result) { function(result, x); })
#define POSITION_OF(function, x) written_by<std::int64_t>([&](Span<std::int64_t> at) { function(at, x); })

/// Several tiles of any type, on several blocks, and a rest.
constexpr std::size_t long_count = 70'003;

template <class T>
void check_extremes(const std::vector<T>& values, const Strided<const T>& x) {
  const auto smallest = std::ranges::min_element(values), largest = std::ranges::max_element(values);
  CHECK(VALUE_OF(min, x) == *smallest);
  CHECK(VALUE_OF(max, x) == *largest);
  CHECK(POSITION_OF(argmin, x) == smallest - values.begin());
  CHECK(POSITION_OF(argmax, x) == largest - values.begin());
  if constexpr (std::is_floating_point_v<T>) {
    const auto farthest = std::ranges::max_element(values, {}, [](T value) { return std::abs(value); });
    CHECK(VALUE_OF(max_magnitude, x) == std::abs(*farthest));
    CHECK(POSITION_OF(argmax_magnitude, x) == farthest - values.begin());
  }
}

TEMPLATE_TEST_CASE("sum adds every element", "", std::int8_t, std::uint16_t, std::int32_t, std::uint64_t,
                   float, double, std::complex<float>, std::complex<double>) {
  NEEDS_FAMILIES();
  using T = TestType;
  for (const VectorCase& vector : affordable(vector_cases())) {
    INFO(vector.name());
    const auto values = random_values<T>(vector.count, 1);
    const Guarded x(values, vector.placement);
    const T result = VALUE_OF(sum, x);
    if constexpr (std::is_integral_v<T>) {
      CHECK(result == static_cast<T>(std::accumulate(values.begin(), values.end(), std::uint64_t{})));
    } else {
      std::complex<long double> exact;
      for (const T value : values) exact += value;
      const auto epsilon = std::numeric_limits<decltype(std::abs(result))>::epsilon();
      CHECK(std::abs(std::complex<long double>(result) - exact) <= 4 * epsilon * std::sqrt(vector.count));
    }
  }
}

TEST_CASE("sum keeps the precision of floats, and its bits at any stride and alignment") {
  NEEDS_FAMILIES();
  using T = float;
  const Buffer<float> tenth{0.1F};
  CHECK(std::abs(VALUE_OF(sum, strided(tenth, 1 << 21, 0)) / (double{0.1F} * (1 << 21)) - 1) < 3e-7);

  const auto values = random_values<float>(long_count, 1);
  const Guarded aligned(values), unaligned(values, Placement::unaligned);
  const Guarded reversed(std::vector(values.rbegin(), values.rend()));
  CHECK(VALUE_OF(sum, unaligned) == VALUE_OF(sum, aligned));
  CHECK(VALUE_OF(sum, strided(reversed, long_count, -4)) == VALUE_OF(sum, aligned));
}

TEMPLATE_TEST_CASE("The extremes are those of the standard algorithms", "", std::int8_t, std::uint8_t,
                   std::int16_t, std::uint16_t, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t,
                   float, double) {
  NEEDS_FAMILIES();
  using T = TestType;
  for (const VectorCase& vector : affordable(vector_cases(), 40'000)) {
    if (vector.count == 0) continue;
    INFO(vector.name());
    const auto values = random_values<T>(vector.count, 1);
    check_extremes<T>(values, Guarded(values, vector.placement));
  }
  for (const T limit : {std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max()}) {
    const std::vector<T> values(8200, limit);
    check_extremes<T>(values, Guarded(values));
  }
}

TEMPLATE_TEST_CASE("Of equal extremes the first is found, wherever it lies", "", std::int8_t, float, double) {
  NEEDS_FAMILIES();
  using T = TestType;
  const std::size_t first = GENERATE(0, 1, 2047, 2050, 32'769, long_count - 2);
  std::vector<T> values(long_count, 1);
  for (std::size_t i = first; i < long_count; i += i < first + 40 ? 1 : 997) values[i] = -3;
  const Guarded aligned(values), unaligned(values, Placement::unaligned);
  CHECK(POSITION_OF(argmin, aligned) == static_cast<std::int64_t>(first));
  CHECK(POSITION_OF(argmin, unaligned) == static_cast<std::int64_t>(first));
}

TEST_CASE("A position counts the elements of a strided view") {
  NEEDS_FAMILIES();
  const auto values = random_values<float>(3 * 9001, 1);
  std::vector<float> every_third;
  for (std::size_t i = 0; i < 9001; ++i) every_third.push_back(values[values.size() - 1 - 3 * i]);
  const Guarded x(values);
  check_extremes<float>(every_third, strided(x, 9001, -12));
}

TEMPLATE_TEST_CASE("A NaN of either sign wins, unless it is skipped", "", float, double) {
  NEEDS_FAMILIES();
  using T = TestType;
  std::vector<T> values(9000, 2);
  values[7] = -4;
  values[8000] = 3;
  values[4500] = values[8999] = GENERATE(T(NAN), -T(NAN));
  const Buffer<T> x(values);
  for (const T result : {VALUE_OF(sum, x), VALUE_OF(min, x), VALUE_OF(max, x), VALUE_OF(max_magnitude, x)})
    CHECK(std::isnan(result));
  for (const auto position :
       {POSITION_OF(argmin, x), POSITION_OF(argmax, x), POSITION_OF(argmax_magnitude, x)})
    CHECK(position == 4500);

  CHECK(VALUE_OF(sum<Nans::skip>, x) == 2 * 8996 - 1);
  CHECK(VALUE_OF(min<Nans::skip>, x) == -4);
  CHECK(VALUE_OF(max<Nans::skip>, x) == 3);
  CHECK(VALUE_OF(max_magnitude<Nans::skip>, x) == 4);
  CHECK(POSITION_OF(argmax<Nans::skip>, x) == 8000);

  const auto only_nans = strided(x.subspan(4500, 1), 9000, 0);
  CHECK(VALUE_OF(sum<Nans::skip>, only_nans) == 0);
  CHECK(std::isnan(VALUE_OF(min<Nans::skip>, only_nans)));
  CHECK(std::isnan(VALUE_OF(max<Nans::skip>, only_nans)));
  CHECK(POSITION_OF(argmin<Nans::skip>, only_nans) == -1);
}

TEMPLATE_TEST_CASE("Zeros are ordered by their sign, and infinities and subnormals are numbers", "", float,
                   double) {
  NEEDS_FAMILIES();
  using T = TestType;
  const Buffer<T> zeros{0.0, -0.0, 0.0};
  CHECK(std::signbit(VALUE_OF(min, zeros)));
  CHECK(POSITION_OF(argmin, zeros) == 1);
  CHECK(!std::signbit(VALUE_OF(max, zeros.subspan(1))));
  CHECK(!std::signbit(VALUE_OF(max_magnitude, zeros.subspan(1, 1))));

  constexpr T infinity = std::numeric_limits<T>::infinity(), tiny = std::numeric_limits<T>::denorm_min();
  for (const std::vector<T>& values :
       {std::vector{-infinity}, {1, infinity, -infinity}, {0, tiny, -2 * tiny}})
    check_extremes<T>(values, Guarded(values));
}

TEST_CASE("A result may lie in its input") {
  NEEDS_FAMILIES();
  Buffer<int> x(std::vector<int>(10'000, 2));
  sum(x.subspan(5, 1), x);
  max(x.subspan(0, 1), x);
  CHECK(x.subspan(0, 2).to_host() == std::vector{20'000, 2});
}

TEST_CASE("Reductions refuse wrong sizes and strides, and write nothing") {
  NEEDS_FAMILIES();
  Buffer<float> x{1, 2, 3};
  Buffer<std::int64_t> positions{7, 7};
  const auto first = x.subspan(0, 1), none = x.subspan(0, 0);
  CHECK_THROWS_WITH(sum(x, x), "sum: the result has 3 elements, but a sum has 1");
  CHECK_THROWS_WITH(max(none, x), "max: the result has 0 elements, but an extreme has 1");
  CHECK_THROWS_WITH(argmax(positions, x), "argmax: the result has 2 elements, but an extreme has 1");
  CHECK_THROWS_WITH(min(first, none), "min: x is empty, so it has no extreme");
  CHECK_THROWS_WITH(argmax_magnitude(positions.subspan(1), none), mentions("argmax_magnitude: x is empty"));
  CHECK_THROWS_WITH(sum(first, strided(x, 3, 8)), mentions("reach past its 12 bytes"));
  CHECK_THROWS_WITH(max_magnitude(first, strided(x, 2, 2)), mentions("not a multiple of its alignment"));
  CHECK(x.to_host() == std::vector<float>{1, 2, 3});
  CHECK(positions.to_host() == std::vector<std::int64_t>{7, 7});
}

}  // namespace
}  // namespace ptxbind::test

TEST_CASE("a scope notes reductions, and they do not split its step") {
  NEEDS_FAMILIES();
  ptxbind::Batch batch{ptxbind::Stream()};
  ptxbind::Buffer<float> x(40'000), total(1), largest(1);
  for (int step = 1; step <= 3; ++step) {
    const ptxbind::BatchScope scope(batch);
    x.fill(static_cast<float>(step));
    ptxbind::bundled::sum(total, x);
    ptxbind::bundled::max(largest, x);
  }
  CHECK(batch.counts().bypasses == 0);
  CHECK(batch.counts().submits == 3);
  CHECK(total.get(0) == 120'000);
  CHECK(largest.get(0) == 3);
}
