#include <array>

#include <ptxbind/kernels/fields.hpp>

#include "checks.hpp"
#include "generated/exchange.hpp"
#include "shapes.hpp"

namespace ptxbind::bundled {
namespace {

using Field = Xyz<Span<float>>;
using ConstField = Xyz<Span<const float>>;

void check_exchange(const Field& b, const ConstField& m, const Exchange& exchange) {
  constexpr Checks check("addexchange");
  const std::array<Extent, 7> grids{{{"b.x", b.x},
                                     {"b.y", b.y},
                                     {"b.z", b.z},
                                     {"m.x", m.x},
                                     {"m.y", m.y},
                                     {"m.z", m.z},
                                     {"regions", exchange.regions}}};
  const Extent stiffness("stiffness", exchange.stiffness);
  const Extent saturation("saturation", exchange.saturation);

  for (const Extent& grid : grids) check.covers(grid, exchange.size);
  if (saturation.size != 0) check.covers(saturation, exchange.size);
  check.size(stiffness, stiffness_entries, "the table for 256 regions has");

  for (std::size_t written = 0; written < 3; ++written) {
    for (std::size_t other = written + 1; other < grids.size(); ++other)
      check.apart(grids[written], grids[other]);
    check.apart(grids[written], stiffness);
    check.apart(grids[written], saturation);
  }
}

template <class... T>
bool aligned_to_runs(const Span<T>&... spans) {
  return ((spans.reference().address % (exchange_run * sizeof(T)) == 0) && ...);
}

/// Runs need fewer instructions for each cell, but a small grid finishes sooner with a thread for each.
bool suits_runs(const Field& b, const ConstField& m, const Exchange& exchange) {
  constexpr std::size_t fewest_cells = 1 << 17;
  return b.x.size() >= fewest_cells && exchange.size.x % exchange_run == 0 &&
         aligned_to_runs(b.x, b.y, b.z, m.x, m.y, m.z, exchange.saturation, exchange.regions);
}

StencilAxis axis(std::uint64_t cells, std::uint64_t step, bool periodic) {
  return {.cells = cells, .wrap = periodic ? (cells - 1) * step : 0};
}

template <class Index, int width>
void launch(const Field& b, const ConstField& m, const Exchange& exchange, Queue queue) {
  const Dim3& size = exchange.size;
  const Stencil stencil{.x = axis(size.x, 1, exchange.periodic.x),
                        .y = axis(size.y, size.x, exchange.periodic.y),
                        .z = axis(size.z, size.x * size.y, exchange.periodic.z),
                        .by_x = divisor<Index>(size.x),
                        .by_y = divisor<Index>(size.y),
                        .layer_cells = size.x * size.y,
                        .cells = b.x.size(),
                        .lead = lead_for(b.x),
                        .weight_x = exchange.weight.x,
                        .weight_y = exchange.weight.y,
                        .weight_z = exchange.weight.z * exchange.jz,
                        .saturation_factor = exchange.saturation_factor};
  const auto kernel =
      size.z > 1 ? kernels::addexchange<Index, width, true> : kernels::addexchange<Index, width, false>;
  kernel(spread(stencil.cells + stencil.lead, width, queue, exchange_block), pointer(b.x), pointer(b.y),
         pointer(b.z), pointer(m.x), pointer(m.y), pointer(m.z),
         exchange.saturation.size() != 0 ? pointer(exchange.saturation) : nullptr,
         pointer(exchange.stiffness), pointer(exchange.regions), stencil);
}

}  // namespace

void addexchange(const Field& b, const ConstField& m, const Exchange& exchange, Queue queue) {
  check_exchange(b, m, exchange);
  if (b.x.size() == 0) return;
  with_index_for(b.x.size(), [&]<class Index>(Index) {
    if constexpr (sizeof(Index) == 4) {
      if (suits_runs(b, m, exchange)) return launch<Index, exchange_run>(b, m, exchange, queue);
    }
    launch<Index, 1>(b, m, exchange, queue);
  });
}

}  // namespace ptxbind::bundled
