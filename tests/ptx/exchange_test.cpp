#include <array>
#include <cmath>

#include "arrays.hpp"
#include "reference.hpp"

namespace ptxbind::test {
namespace {

using namespace bundled;
using Components = std::array<std::vector<float>, 3>;

Components random_components(std::size_t cells, unsigned seed) {
  return {random_values<float>(cells, seed), random_values<float>(cells, seed + 1),
          random_values<float>(cells, seed + 2)};
}

struct DeviceField {
  DeviceField(const Components& values, Placement placement)
      : x(values[0], placement, 0), y(values[1], placement, 1), z(values[2], placement, 2) {}

  operator Xyz<Span<float>>() const { return {x, y, z}; }
  operator Xyz<Span<const float>>() const { return {x, y, z}; }
  Components values() const { return {x.values(), y.values(), z.values()}; }

  Guarded<float> x, y, z;
};

/// A random magnet, with some empty cells and some of zero saturation.
struct Magnet {
  explicit Magnet(const GridCase& shape)
      : grid(shape),
        b(random_components(grid.elements(), 1)),
        m(random_components(grid.elements(), 4)),
        stiffness(random_values<float>(stiffness_entries, 7)),
        regions(random_values<std::uint8_t>(grid.elements(), 8)),
        saturation(random_values<float>(grid.elements(), 9)) {
    for (std::size_t i = 0; i < grid.elements(); ++i) {
      if (m[0][i] > 0.7F) m[0][i] = m[1][i] = m[2][i] = 0;
      saturation[i] = saturation[i] > 0.8F ? 0 : saturation[i] + 2;
    }
  }

  /// The field after `kernel` has run with these settings and the magnet's arrays.
  template <class Function>
  Components run(Exchange exchange, bool with_saturation, const Function& kernel) const {
    const DeviceField device_b(b, grid.placement), device_m(m, grid.placement);
    const Guarded device_stiffness(stiffness, grid.placement), device_saturation(saturation, grid.placement);
    const Guarded device_regions(regions, grid.placement);
    exchange.stiffness = device_stiffness;
    exchange.regions = device_regions;
    if (with_saturation) exchange.saturation = device_saturation;
    kernel(device_b, device_m, exchange);
    return device_b.values();
  }

  Components run(const Exchange& exchange, bool with_saturation) const {
    return run(exchange, with_saturation, [](const auto&... arguments) { addexchange(arguments...); });
  }

  bool empty(std::size_t i) const { return m[0][i] == 0 && m[1][i] == 0 && m[2][i] == 0; }

  /// Adds to `field` what each cell feels from its two neighbours on one axis.
  void add_axis(Components& field, std::size_t step, std::size_t length, bool periodic, float weight,
                const std::vector<float>& scales) const {
    for (std::size_t i = 0; i < grid.elements(); ++i) {
      const std::size_t position = i / step % length;
      for (const std::size_t next : {position - 1, position + 1}) {
        const std::size_t neighbour = i - position * step + (next + length) % length * step;
        if ((next >= length && !periodic) || empty(i) || empty(neighbour)) continue;
        const float factor = weight * stiffness[stiffness_index(regions[i], regions[neighbour])] * scales[i];
        for (std::size_t c = 0; c < 3; ++c) field[c][i] += factor * (m[c][neighbour] - m[c][i]);
      }
    }
  }

  Components on_host(const Exchange& exchange, bool with_saturation) const {
    std::vector<float> scales(grid.elements());
    for (std::size_t i = 0; i < scales.size(); ++i) {
      const float ms = exchange.saturation_factor * (with_saturation ? saturation[i] : 1);
      scales[i] = ms == 0 ? 0 : 1 / ms;
    }
    const Dim3& size = grid.size;
    Components field = b;
    add_axis(field, 1, size.x, exchange.periodic.x, exchange.weight.x, scales);
    add_axis(field, size.x, size.y, exchange.periodic.y, exchange.weight.y, scales);
    add_axis(field, size.x * size.y, size.z, exchange.periodic.z, exchange.weight.z * exchange.jz, scales);
    return field;
  }

  GridCase grid;
  Components b, m;
  std::vector<float> stiffness;
  std::vector<std::uint8_t> regions;
  std::vector<float> saturation;
};

Exchange settings(const Dim3& size, unsigned periodic_bits) {
  return {.size = size,
          .periodic = {(periodic_bits & 1) != 0, (periodic_bits & 2) != 0, (periodic_bits & 4) != 0},
          .weight = {0.7F, 1.1F, 1.3F},
          .jz = 0.6F,
          .saturation_factor = 0.8F};
}

/// Terms are of order one, so rounding stays far below the tolerance and any wrong term far above it.
std::size_t count_differences(const Components& a, const Components& b) {
  std::size_t differences = 0;
  for (std::size_t c = 0; c < 3; ++c) {
    for (std::size_t i = 0; i < a[c].size(); ++i) differences += std::abs(a[c][i] - b[c][i]) <= 4e-6F ? 0 : 1;
  }
  return differences;
}

TEST_CASE("addexchange agrees with a plain loop for every periodicity") {
  const GridCase grid = GENERATE(from_range(affordable(grid_cases())));
  const Magnet magnet(grid);
  // Two opposite periodicities try both kinds of edge on each axis of a large grid.
  for (const unsigned bits :
       grid.elements() > 10'000 ? std::vector{2U, 5U} : std::vector{0U, 1U, 2U, 3U, 4U, 5U, 6U, 7U}) {
    const bool with_saturation = bits % 2 == 1;
    INFO(grid.name() << ", periodic " << bits);
    const Exchange exchange = settings(grid.size, bits);
    CHECK(count_differences(magnet.run(exchange, with_saturation),
                            magnet.on_host(exchange, with_saturation)) == 0);
  }
}

TEST_CASE("addexchange agrees with the reference for every periodicity") {
  NEEDS_SHARED();
  const ReferenceFields reference(shared_path("reference"));
  const auto theirs = [&](const auto&... arguments) { reference.addexchange(arguments...); };
  for (const GridCase& grid : affordable(grid_cases())) {
    const Magnet magnet(grid);
    for (unsigned bits = 0; bits < 8; ++bits) {
      const bool with_saturation = bits % 3 == 0;
      INFO(grid.name() << ", periodic " << bits);
      const Exchange exchange = settings(grid.size, bits);
      CHECK(count_differences(magnet.run(exchange, with_saturation),
                              magnet.run(exchange, with_saturation, theirs)) == 0);
    }
  }
}

TEST_CASE("addexchange adds nothing at zero saturation, and has no z term for one layer") {
  const Magnet magnet({{9, 5, 1}, {}});
  Exchange exchange = settings(magnet.grid.size, 7);
  const Components expected = magnet.run(exchange, false);
  exchange.weight.z = NAN;
  CHECK(magnet.run(exchange, false) == expected);
  exchange.saturation_factor = 0;
  CHECK(magnet.run(exchange, false) == magnet.b);
}

TEST_CASE("addexchange refuses wrong sizes and overlap, and writes nothing") {
  const auto values = random_values<float>(24, 1);
  Buffer<float> bx(values), by(24), bz(24), m(values), shorter(23), stiffness(stiffness_entries);
  const Buffer<std::uint8_t> regions(24);
  stiffness.fill(1);
  const Exchange good{.size = {4, 3, 2}, .stiffness = stiffness, .regions = regions};
  const auto with = [&](auto member, auto value) {
    Exchange changed = good;
    changed.*member = value;
    addexchange({bx, by, bz}, {m, m, m}, changed);
  };

  CHECK_THROWS_WITH(addexchange({bx, by, shorter}, {m, m, m}, good), mentions("b.z has 23 elements"));
  CHECK_THROWS_WITH(addexchange({bx, by, bz}, {m, shorter, m}, good), mentions("m.y has 23 elements"));
  CHECK_THROWS_WITH(addexchange({bx, by, bx}, {m, m, m}, good), mentions("b.x overlaps b.z"));
  CHECK_THROWS_WITH(addexchange({bx, by, bz}, {bx, m, m}, good), mentions("b.x overlaps m.x"));
  CHECK_THROWS_WITH(addexchange({bx, by, stiffness.subspan(5, 24)}, {m, m, m}, good),
                    mentions("b.z overlaps stiffness"));
  CHECK_THROWS_WITH(with(&Exchange::size, Dim3(4, 3, 3)), mentions("its grid is 4 x 3 x 3"));
  CHECK_THROWS_WITH(with(&Exchange::stiffness, m.slice()), mentions("the table for 256 regions has 32896"));
  CHECK_THROWS_WITH(with(&Exchange::regions, regions.subspan(1)), mentions("regions has 23 elements"));
  CHECK_THROWS_WITH(with(&Exchange::saturation, shorter.slice()), mentions("saturation has 23 elements"));
  CHECK_THROWS_WITH(with(&Exchange::saturation, by.slice()), mentions("b.y overlaps saturation"));
  CHECK(bx.to_host() == values);
}

}  // namespace
}  // namespace ptxbind::test
