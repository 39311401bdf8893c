#include <cmath>

#include "arrays.hpp"
#include "reference.hpp"

namespace ptxbind::test {
namespace {

using namespace bundled;

std::vector<float> corner_of(const std::vector<float>& padded, const GridCase& grid) {
  std::vector<float> corner;
  for (std::size_t z = 0; z < grid.size.z; ++z) {
    for (std::size_t y = 0; y < grid.size.y; ++y) {
      const auto row = padded.begin() + (z * grid.padded.y + y) * grid.padded.x;
      corner.insert(corner.end(), row, row + grid.size.x);
    }
  }
  return corner;
}

TEST_CASE("madd2 rounds the second product and fuses the rest, also in place") {
  const VectorCase vector = GENERATE(from_range(affordable(vector_cases())));
  INFO(vector.name());
  const auto xs = random_values<float>(vector.count, 1), ys = random_values<float>(vector.count, 2);
  std::vector<float> expected(vector.count);
  for (std::size_t i = 0; i < vector.count; ++i) expected[i] = std::fma(0.3F, xs[i], -1.7F * ys[i]);

  for (std::size_t written = 0; written < 3; ++written) {
    const Guarded<float> arrays[]{Guarded(xs, vector.placement, 0), Guarded(ys, vector.placement, 1),
                                  Guarded(std::vector<float>(vector.count, NAN), vector.placement, 2)};
    madd2(arrays[written], 0.3F, arrays[0], -1.7F, arrays[1]);
    CHECK(same_bits(arrays[written].values(), expected));
  }
}

TEST_CASE("madd2 and copyunpad give the bits of the reference") {
  NEEDS_SHARED();
  const ReferenceFields reference(shared_path("reference"));
  for (const GridCase& grid : affordable(grid_cases())) {
    INFO(grid.name());
    const Guarded x(random_values<float>(grid.elements(), 1), grid.placement, 1);
    const Guarded padded(random_values<float>(grid.padded_elements(), 2), grid.placement, 2);
    Buffer<float> ours(grid.elements()), theirs(grid.elements());

    copyunpad(ours, grid.size, padded, grid.padded);
    reference.copyunpad(theirs, grid.size, padded, grid.padded);
    CHECK(same_bits(ours.to_host(), theirs.to_host()));

    madd2(ours, 0.3F, x, -1.7F, ours);
    reference.madd2(theirs, 0.3F, x, -1.7F, theirs);
    CHECK(same_bits(ours.to_host(), theirs.to_host()));
  }
}

TEST_CASE("madd2 refuses other sizes and a shifted overlap, and writes nothing") {
  const auto values = random_values<float>(100, 1);
  Buffer<float> x(values), shorter(99);
  CHECK_THROWS_WITH(madd2(x, 1, shorter, 1, x), "madd2: x has 99 elements, but the destination has 100");
  CHECK_THROWS_WITH(madd2(x, 1, x, 1, shorter), mentions("y has 99 elements"));
  CHECK_THROWS_WITH(madd2(x.subspan(1), 1, x.subspan(0, 99), 1, shorter), mentions("dst overlaps x"));
  CHECK_THROWS_WITH(madd2(x.subspan(0, 99), 1, shorter, 1, x.subspan(1)), mentions("dst overlaps y"));
  CHECK(x.to_host() == values);
}

TEST_CASE("madd2 takes neighbouring slices, another library's memory and a stream") {
  Buffer<float> all{1, 2, 3, 4, 0, 0};
  const Stream stream(Stream::Mode::non_blocking);
  madd2(all.subspan(4), 10, all.subspan(0, 2), 1, Span(device_ptr(all.data() + 2), 2), stream);
  CHECK(all.to_host() == std::vector<float>{1, 2, 3, 4, 13, 24});
}

TEST_CASE("copyunpad takes the corner, and copypad replaces it and nothing else") {
  const GridCase grid = GENERATE(from_range(affordable(grid_cases())));
  INFO(grid.name());
  const auto values = random_values<float>(grid.padded_elements(), 1);
  const Guarded padded(values, grid.placement, 0);
  const Guarded corner(std::vector<float>(grid.elements(), NAN), grid.placement, 1);
  copyunpad(corner, grid.size, padded, grid.padded);
  REQUIRE(same_bits(corner.values(), corner_of(values, grid)));

  padded.fill(2);
  copypad(padded, grid.padded, corner, grid.size);
  const auto result = padded.values();
  CHECK(same_bits(corner_of(result, grid), corner_of(values, grid)));
  CHECK(std::size_t(std::count(result.begin(), result.end(), 2.0F)) == result.size() - grid.elements());
}

TEST_CASE("The corner kernels refuse wrong shapes and overlap, and write nothing") {
  const auto values = random_values<float>(64, 1);
  Buffer<float> padded(values), small(8);
  CHECK_THROWS_WITH(copyunpad(small, {8, 1, 1}, padded, {4, 4, 4}),
                    mentions("dst is 8 x 1 x 1, which is larger"));
  CHECK_THROWS_WITH(copypad(padded, {4, 4, 4}, small, {1, 1, 8}),
                    mentions("src is 1 x 1 x 8, which is larger"));
  CHECK_THROWS_WITH(copyunpad(small, {2, 2, 3}, padded, {4, 4, 4}),
                    mentions("dst has 8 elements, but its grid is 2 x 2 x 3"));
  CHECK_THROWS_WITH(copypad(padded, {4, 4, 5}, small, {2, 2, 2}), mentions("padded has 64 elements"));
  CHECK_THROWS_WITH(copypad(padded, {4, 4, (1ULL << 60) + 4}, small, {2, 2, 2}),
                    mentions("padded has 64 elements"));
  CHECK_THROWS_WITH(copyunpad(padded.subspan(0, 8), {2, 2, 2}, padded, {4, 4, 4}),
                    mentions("dst overlaps padded"));
  CHECK(padded.to_host() == values);
  CHECK(small.to_host() == std::vector<float>(8));
}

TEST_CASE("The corner kernels index a padded array of more than 2^32 elements") {
  // Only the layers that the corner reaches need exist.
  const GridCase grid{{13, 7, 5}, {27, 9, 1ULL << 25}};
  const auto values = random_values<float>(27 * 9 * 5, 1);
  Buffer<float> both(grid.elements() + values.size());
  const Slice<float> corner = both.subspan(0, grid.elements()), layers = both.subspan(grid.elements());
  const Span padded(device_ptr(layers.data()), grid.padded_elements());
  layers.upload(values);

  copyunpad(corner, grid.size, padded, grid.padded);
  CHECK(corner.to_host() == corner_of(values, grid));
  layers.fill(0);
  copypad(padded, grid.padded, corner, grid.size);
  CHECK(corner_of(layers.to_host(), grid) == corner_of(values, grid));
}

}  // namespace
}  // namespace ptxbind::test
