// The shape of a launch, and where it goes.
#pragma once

#include <cstdint>

#include <ptxbind/count.hpp>
#include <ptxbind/export.hpp>
#include <ptxbind/queue.hpp>

namespace ptxbind {

/// Three extents, 64-bit so that a grid past the device's limit is reported and not wrapped round.
struct Dim3 {
  /// @{
  /// The extents.
  std::uint64_t x = 1;
  std::uint64_t y = 1;
  std::uint64_t z = 1;
  /// @}

  constexpr Dim3() = default;

  /// Along x alone.
  template <Integer I>
  constexpr Dim3(I width) : x(Count(width)) {}

  /// Extents that are left out are 1.
  constexpr Dim3(Count width, Count height = 1, Count depth = 1) : x(width), y(height), z(depth) {}

  constexpr bool operator==(const Dim3&) const = default;
};

/// Who settles the block of a launch that covers a range of elements.
enum class BlockChoice : std::uint8_t {
  exact,      ///< `block` and `grid` are used as they are
  bounds,     ///< `block`, unless the kernel's launch bounds or registers need another
  occupancy,  ///< the size that keeps most threads of this kernel resident
};

/// A launch's shape and queue. linear(), occupying() and tiled() work out the shape for a range.
struct Launch {
  Dim3 grid{};               ///< with a zero extent, nothing is launched
  Dim3 block{};              ///< threads in a block
  Count shared_bytes = 0;    ///< dynamic shared memory, up to the device's limit
  Dim3 cluster{};            ///< blocks in a cluster; compute capability 9.0 and later
  bool cooperative = false;  ///< all blocks are resident at once, so the grid can synchronise
  Queue queue{};             ///< where it goes
  BlockChoice block_choice = BlockChoice::exact;  ///< linear(), occupying() and tiled() set it
  Dim3 elements{};                                ///< the range to cover again if another block is chosen

  /// A copy that goes to a Stream or Batch.
  [[nodiscard]] constexpr Launch on(Queue destination) const {
    Launch copy = *this;
    copy.queue = destination;
    return copy;
  }

  /// A copy with so much dynamic shared memory.
  [[nodiscard]] constexpr Launch with_shared(Count bytes) const {
    Launch copy = *this;
    copy.shared_bytes = bytes;
    return copy;
  }
};

namespace detail {

constexpr std::uint64_t default_block_threads = 256;

constexpr std::uint64_t blocks_for(std::uint64_t elements, std::uint64_t block) {
  if (block == 0) return 1;  // The launch reports the empty block.
  return elements / block + (elements % block != 0 ? 1 : 0);
}

constexpr Launch cover(Dim3 elements, Dim3 block, BlockChoice choice) {
  return {.grid = {blocks_for(elements.x, block.x), blocks_for(elements.y, block.y),
                   blocks_for(elements.z, block.z)},
          .block = block,
          .block_choice = choice,
          .elements = elements};
}

/// A block of at most `threads` that is a warp wide where it can be, and wastes few threads on a thin range.
PTXBIND_API Dim3 tile_for(Dim3 elements, std::uint64_t threads);

}  // namespace detail

/// One thread an element along x, in blocks of 256 unless the kernel's own bounds need another size.
constexpr Launch linear(Count n) {
  return detail::cover(n, detail::default_block_threads, BlockChoice::bounds);
}

/// The same in blocks of exactly `block` threads.
constexpr Launch linear(Count n, Count block) { return detail::cover(n, block, BlockChoice::exact); }

/// The same in blocks of the size that gives this kernel its highest occupancy.
constexpr Launch occupying(Count n) {
  return detail::cover(n, detail::default_block_threads, BlockChoice::occupancy);
}

/// One thread an element on all three axes.
inline Launch tiled(Count nx, Count ny, Count nz = 1) {
  const Dim3 elements{nx, ny, nz};
  return detail::cover(elements, detail::tile_for(elements, detail::default_block_threads),
                       BlockChoice::bounds);
}

/// The same in blocks of exactly `block`.
constexpr Launch tiled(Count nx, Count ny, Count nz, Dim3 block) {
  return detail::cover({nx, ny, nz}, block, BlockChoice::exact);
}

}  // namespace ptxbind
