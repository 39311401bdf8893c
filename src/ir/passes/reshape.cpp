// Launches the same logical threads in blocks of another shape: of a good size, and with each warp along the
// axis on which neighbours touch neighbouring bytes.
#include <algorithm>
#include <bit>
#include <numeric>

#include "ir/passes/edits.hpp"
#include "ir/passes/logical_thread.hpp"
#include "ir/passes/memory_order.hpp"

namespace ptxbind::ir {
namespace {

constexpr std::uint64_t widest_tile = 128;  // with a second axis, so that a stencil's rows share the cache
constexpr std::uint64_t deepest_block = 64;
constexpr std::uint64_t longest_grid_side = 65535;  // on y and z
constexpr std::int64_t bytes_in_a_sector = 32;

struct Arrangement {
  std::array<std::size_t, 3> axes{0, 1, 2};  ///< the logical ones that x, y and z run along
  Shape shape{};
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

/// The longest power of two that leaves few threads idle.
std::uint64_t side_for(std::uint64_t threads, std::uint64_t least, std::uint64_t most) {
  constexpr std::uint64_t one_idle_in = 16;
  std::uint64_t side = std::min(most, std::bit_ceil(threads));
  while (side > least && (divide_up(threads, side) * side - threads) * one_idle_in > threads) side /= 2;
  return side;
}

Arrangement arrange(const Program& program, const Shape& shape, const Tuning& tuning) {
  constexpr std::uint64_t warp = 32;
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
    const std::uint64_t side = side_for(threads, real == 0 ? warp : 1, std::min(most, room));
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
  const auto [axes, real_shape] = arrange(program, shape, cluster.tuning);
  expose(candidate);
  Block first;
  Builder builder(program, first.operations);
  const GlobalIndices global_indices = find_global_indices(program, shape);
  LogicalThread thread(builder, shape, global_indices);
  Value is_idle = no_value;
  for (std::size_t real = 0; real < axes.size(); ++real) {
    const std::size_t axis = axes[real];
    const std::uint64_t threads = threads_along(shape, axis);
    if (threads == 1) continue;
    const Value place =
        scaled_sum(builder, builder.index(real + 3), real_shape.block[real], builder.index(real));
    thread.set_global_index(builder, axis, place);
    if (threads == threads_along(real_shape, real)) continue;
    const Value is_past = builder.compute(Opcode::setp, {Modifier::ge}, Type::u32,
                                          {place, builder.integer(static_cast<std::int64_t>(threads))});
    is_idle =
        is_idle == no_value ? is_past : builder.compute(Opcode::or_, {}, Type::pred, {is_idle, is_past});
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
  return fmt::format("blocks of {}x{}x{}, with warps along {}", real_shape.block[0], real_shape.block[1],
                     real_shape.block[2], "xyz"[axes[0]]);
}

}  // namespace

extern const Pass reshape_pass{.name = "reshape",
                               .failure = "not reshaped",
                               .is_wanted = wants_another_block,
                               .check = check_reshaping,
                               .apply = reshape_blocks};

}  // namespace ptxbind::ir
