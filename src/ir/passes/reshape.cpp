// Launches the same logical threads in blocks of another shape: of a good size, and with each warp along the
// axis on which neighbours touch neighbouring bytes. One long row of threads that reads a stencil is folded
// into tiles, whose rows then share the cache.
#include <algorithm>
#include <bit>
#include <numeric>

#include "ir/passes/edits.hpp"
#include "ir/passes/logical_thread.hpp"
#include "ir/passes/memory_order.hpp"

namespace ptxbind::ir {
namespace {

constexpr std::uint64_t widest_tile = 128;  // with a second axis, so that a stencil's rows share the cache
constexpr std::uint64_t widest_folded_tile = 64;
constexpr std::uint64_t threads_in_warp = 32;
constexpr std::uint64_t deepest_block = 64;
constexpr std::uint64_t longest_grid_side = 65535;  // on y and z
constexpr std::int64_t bytes_in_a_sector = 32;

struct Arrangement {
  std::array<std::size_t, 3> axes{0, 1, 2};  ///< the logical ones that x, y and z run along
  Shape shape{};
  std::uint64_t fold = 0;  ///< unless it is 0, y too runs along the first axis, in steps of so many threads
};

/// Profit needs no proof, so any size will do for an integer argument that has not been baked.
std::vector<Constant> made_up_arguments(const Program& program) {
  const ArgumentLoads loads(program);
  std::vector<Constant> constants;
  for_each_in_procedure(program.kernel(), [&](const Operation& load) {
    for (const Value result : load.results) {
      if (const auto slot = loads.slot(result); slot && size_of(load.form->type()) == 4)
        constants.push_back({*slot, 4, bytes_in_a_sector});
    }
  });
  return constants;
}

/// For each axis, the bytes of memory traffic that one more thread along it adds to a warp's accesses.
std::array<std::int64_t, 3> traffic_along_axes(const Program& program, const Shape& shape) {
  Indices indices(program, shape, made_up_arguments(program));
  std::array<std::int64_t, 3> traffic{};
  for_each_in_procedure(program.kernel(), [&](const Operation& access) {
    if (!is_plain_access(access)) return;
    for (const auto& [term, stride] : indices.bits(access.base()).terms) {
      const std::size_t axis = term % 3;
      if (term != (shape.block[axis] > 1 ? axis : axis + 3)) continue;
      traffic[axis] += std::abs(std::clamp(stride, -bytes_in_a_sector, bytes_in_a_sector));
    }
  });
  return traffic;
}

/// About how many threads lie between a thread and the nearest in another row whose element it loads, in a
/// launch along x alone. 0 if there is none.
std::uint64_t distance_to_next_row(const Program& program, const Shape& shape) {
  constexpr std::int64_t shortest_row = 2 * widest_tile, fewest_rows = 16;
  const auto threads = static_cast<std::int64_t>(threads_along(shape, 0));
  if (threads < shortest_row * fewest_rows) return 0;
  Indices indices(program, shape);
  std::int64_t nearest = threads;
  for_each_in_procedure(program.kernel(), [&](const Operation& load) {
    if (load.opcode() != Opcode::ld || !is_plain_access(load)) return;
    const IndexExpression address = indices.terms().without_remainders(indices.bits(load.base()));
    const std::int64_t stride = factor_of(address, 0);
    if (stride <= 0 || stride > bytes_in_a_sector) return;
    const std::int64_t elements =
        address.constant / stride % threads + program.integer(load.offset()).value_or(0) / stride % threads;
    const std::int64_t in_plane = std::abs(elements % threads);
    if (const std::int64_t distance = std::min(in_plane, threads - in_plane); distance >= shortest_row)
      nearest = std::min(nearest, distance);
  });
  return nearest <= threads / fewest_rows ? nearest : 0;
}

/// The longest power of two that leaves few threads idle.
std::uint64_t side_for(std::uint64_t threads, std::uint64_t least, std::uint64_t most) {
  constexpr std::uint64_t one_idle_in = 16;
  std::uint64_t side = std::min(most, std::bit_ceil(threads));
  while (side > least && (divide_up(threads, side) * side - threads) * one_idle_in > threads) side /= 2;
  return side;
}

/// Rows of whole warps keep their accesses aligned. A row that is a little off only skews the tiles.
std::optional<Arrangement> fold_into_tiles(const Program& program, const Shape& shape, const Tuning& tuning) {
  const std::uint64_t threads = threads_along(shape, 0);
  if (threads_along(shape, 1) > 1 || threads_along(shape, 2) > 1 ||
      tuning.block_threads <= widest_folded_tile)
    return std::nullopt;
  const std::uint64_t fold =
      (distance_to_next_row(program, shape) + threads_in_warp / 2) / threads_in_warp * threads_in_warp;
  if (fold == 0) return std::nullopt;
  const std::uint64_t width = side_for(fold, threads_in_warp, widest_folded_tile);
  const std::uint64_t height = tuning.block_threads / width;
  const std::uint64_t tiles_down = divide_up(threads, fold * height);
  if (tiles_down > longest_grid_side) return std::nullopt;
  const auto extents = [](std::uint64_t x, std::uint64_t y) {
    return Extents{static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y), 1};
  };
  return Arrangement{.shape = {extents(divide_up(fold, width), tiles_down), extents(width, height)},
                     .fold = fold};
}

Arrangement arrange(const Program& program, const Shape& shape, const Tuning& tuning) {
  if (const std::optional<Arrangement> folded = fold_into_tiles(program, shape, tuning)) return *folded;
  const std::array<std::int64_t, 3> traffic = traffic_along_axes(program, shape);
  Arrangement best;
  const auto is_long = [&](std::size_t axis) { return threads_along(shape, axis) > 1; };
  const auto long_end = std::stable_partition(best.axes.begin(), best.axes.end(), is_long);
  // Where no stride is known, the traffic is 0 too.
  const auto first = std::ranges::min_element(best.axes.begin(), long_end, {}, [&](std::size_t axis) {
    return traffic[axis] > 0 || axis == 0 ? traffic[axis] : INT64_MAX;
  });
  if (first != long_end) std::rotate(best.axes.begin(), first, first + 1);
  std::uint64_t room = tuning.block_threads;
  for (std::size_t real = 0; real < best.axes.size(); ++real) {
    const std::uint64_t threads = threads_along(shape, best.axes[real]);
    const std::uint64_t most = real == 2                            ? deepest_block
                               : real == 0 && is_long(best.axes[1]) ? widest_tile
                                                                    : room;
    const std::uint64_t side = side_for(threads, real == 0 ? threads_in_warp : 1, std::min(most, room));
    best.shape.block[real] = side;
    best.shape.grid[real] = divide_up(threads, side);
    room /= side;
  }
  return best;
}

bool wants_another_block(const Candidate& candidate, const Cluster& cluster) {
  const std::optional<Shape> shape = known_shape(candidate, cluster);
  if (!shape) return true;  // `check` says why not
  const Arrangement best = arrange(candidate.program, *shape, cluster.tuning);
  return best.axes != Arrangement().axes || best.shape != *shape;
}

void check_reshaping(const Candidate& candidate, const Cluster& cluster) {
  const Extents grid =
      arrange(candidate.program, require_logical_threads(candidate, cluster), cluster.tuning).shape.grid;
  if (std::max(grid[1], grid[2]) > longest_grid_side)
    refuse(Obstacle::size, {}, "its grid would be too long");
}

std::string reshape_blocks(Candidate& candidate, const Cluster& cluster) {
  Program& program = candidate.program;
  const Shape shape = *known_shape(candidate, cluster);
  const Arrangement arrangement = arrange(program, shape, cluster.tuning);
  const auto& [axes, real_shape, fold] = arrangement;
  expose(candidate);
  Block first;
  Builder builder(program, first.operations);
  const GlobalIndices global_indices = find_global_indices(program, shape);
  LogicalThread thread(builder, shape, global_indices);
  Value is_idle = no_value;
  const auto place_on = [&](std::size_t real) {
    return scaled_sum(builder, builder.index(real + 3), arrangement.shape.block[real], builder.index(real));
  };
  const auto keep_below = [&](Value place, std::uint64_t end, std::uint64_t places) {
    if (end == places) return;
    const Value is_past = builder.compute(Opcode::setp, {Modifier::ge}, Type::u32,
                                          {place, builder.integer(static_cast<std::int64_t>(end))});
    is_idle =
        is_idle == no_value ? is_past : builder.compute(Opcode::or_, {}, Type::pred, {is_idle, is_past});
  };
  for (std::size_t real = 0; real < axes.size(); ++real) {
    const std::uint64_t threads = threads_along(shape, axes[real]);
    if (threads == 1) continue;
    Value place = place_on(real);
    std::uint64_t places = threads_along(real_shape, real);
    if (fold != 0) {
      keep_below(place, fold, places);
      place = scaled_sum(builder, place_on(1), static_cast<std::int64_t>(fold), place);
      places = fold * threads_along(real_shape, 1);
    }
    thread.set_global_index(builder, axes[real], place);
    keep_below(place, threads, places);
  }
  if (is_idle != no_value) first.exit = bare_operation(Opcode::ret, {}, {is_idle});
  Procedure& kernel = program.kernel();
  for_each_in_procedure(kernel,
                        [&](Operation& operation) { thread.translate(program, operation, std::identity()); });
  first.next = kernel.layout.front();
  const BlockId entry = prepend_block(kernel);
  kernel.blocks[entry] = std::move(first);
  // The promise was for blocks of another size.
  std::erase_if(kernel.declaration.directives,
                [](const Directive& each) { return each.name == "minnctapersm"; });
  fix_block(program, real_shape.block);
  candidate.grid = real_shape.grid;
  candidate.block = real_shape.block;
  return fmt::format("blocks of {}x{}x{}, with warps along {}{}", real_shape.block[0], real_shape.block[1],
                     real_shape.block[2], "xyz"[axes[0]],
                     fold != 0 ? fmt::format(", in rows of {}", fold) : "");
}

}  // namespace

extern const Pass reshape_pass{.name = "reshape",
                               .failure = "not reshaped",
                               .is_wanted = wants_another_block,
                               .check = check_reshaping,
                               .apply = reshape_blocks};

}  // namespace ptxbind::ir
