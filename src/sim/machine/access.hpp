// Every memory access of a kernel is checked here, and turned into a host pointer or a fault report.
#pragma once

#include <array>
#include <cstddef>

#include "sim/machine/warp.hpp"

namespace ptxbind::sim {

enum class Access : std::uint8_t { read, write };

/// What an op touches in each lane. `bytes` is a power of two, and the alignment too.
struct Footprint {
  Space space;
  const Lanes& base;
  std::int64_t offset;
  std::size_t bytes;
  Access access;
};

using Pointers = std::array<std::byte*, warp_size>;

/// The host bytes for each active lane.
Pointers locate(Warp& warp, const Op& op, Mask active, const Footprint& footprint);

/// The host bytes at one lane's generic address.
std::byte* locate(Warp& warp, const Op& op, int lane, Address address, std::size_t bytes, Access access);

/// The footprint of an op whose address is its first slot.
inline Footprint footprint_of(const Warp& warp, const Op& op, std::size_t bytes, Access access) {
  return {op.space, warp.read(op.slots[0]), op.offset, bytes, access};
}

}  // namespace ptxbind::sim
