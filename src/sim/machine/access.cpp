#include "sim/machine/access.hpp"

#include "sim/machine/block.hpp"

namespace ptxbind::sim {
namespace {

struct Request {
  Address address;  ///< generic
  std::size_t bytes;
  Access access;
  bool is_global;
};

Address generic_address(Space space, Address address) {
  switch (space) {
    case Space::shared:
      return shared_window + window_offset(address);
    case Space::local:
      return local_window + window_offset(address);
    case Space::parameter:  // A device function's parameters are in its frame.
      return window_of(address) == local_window ? address : parameter_window + window_offset(address);
    default:
      return address;
  }
}

/// The memory of the block or the thread that a generic address points into, if it is not global.
std::optional<Region> private_region(Warp& warp, int lane, Address address) {
  const Address window = window_of(address);
  if (window == shared_window) return warp.block().shared();
  if (window == local_window)
    return Region{window, warp.stack(lane).bytes.size(), warp.stack(lane).bytes.data()};
  if (window != parameter_window) return {};
  const std::vector<std::byte>& arguments = warp.block().launch().arguments;
  return Region{window, arguments.size(), const_cast<std::byte*>(arguments.data())};
}

std::string whereabouts(Warp& warp, int lane, const Request& request) {
  const auto region = private_region(warp, lane, request.address);
  if (!region) return warp.block().memory().explain(request.address, request.bytes);
  const Address window = window_of(request.address);
  const char* name = window == shared_window  ? "shared memory"
                     : window == local_window ? "local memory"
                                              : "kernel parameters";
  return fmt::format("is at offset {} of {} bytes of {}",
                     static_cast<std::int32_t>(request.address - region->base), region->bytes, name);
}

[[noreturn]] void report(Warp& warp, const Op& op, int lane, const Request& request, Status status,
                         std::string_view problem) {
  warp.fault(op, lane, status,
             fmt::format("{} {} of {} bytes at {:#x}, which {}", problem,
                         request.access == Access::read ? "read" : "write", request.bytes, request.address,
                         whereabouts(warp, lane, request)));
}

// A unity build would not inline it, which slows the simulator by an eighth.
[[gnu::always_inline]] inline Region checked_region(Warp& warp, const Op& op, int lane,
                                                    const Request& request) {
  Region region;
  bool is_read_only = window_of(request.address) == parameter_window;
  if (const auto own = private_region(warp, lane, request.address)) {
    if (request.is_global) report(warp, op, lane, request, Status::illegal_address, "global");
    region = *own;
  } else if (const Allocation* allocation = warp.block().memory().find(request.address)) {
    if (!allocation->is_host_visible() && allocation->device != warp.block().launch().device)
      report(warp, op, lane, request, Status::illegal_address, "cross-device");
    region = allocation->region;
    is_read_only = allocation->kind == Allocation::Kind::constant;
  }
  if (!region.holds(request.address, request.bytes))
    report(warp, op, lane, request, Status::illegal_address, "invalid");
  if (request.address % request.bytes != 0)
    report(warp, op, lane, request, Status::misaligned_address, "misaligned");
  if (is_read_only && request.access == Access::write)
    report(warp, op, lane, request, Status::illegal_address, "read-only memory refuses a");
  return region;
}

}  // namespace

Pointers locate(Warp& warp, const Op& op, Mask active, const Footprint& footprint) {
  Pointers pointers;
  const auto [space, base, offset, bytes, access] = footprint;
  // Neighbouring lanes nearly always stay in one region, so that is tried first.
  Region region;
  std::size_t starts = 0;  // offsets in `region` at which the access fits
  for (const int lane : LanesOf{active}) {
    const Address address = generic_address(space, base[lane] + offset);
    if (address - region.base >= starts || (address & (bytes - 1)) != 0) [[unlikely]] {
      region = checked_region(warp, op, lane, {address, bytes, access, space == Space::global});
      starts = region.base == local_window ? 0 : region.bytes - bytes + 1;
    }
    pointers[lane] = region.at(address);
  }
  return pointers;
}

std::byte* locate(Warp& warp, const Op& op, int lane, Address address, std::size_t bytes, Access access) {
  return checked_region(warp, op, lane, {address, bytes, access, false}).at(address);
}

}  // namespace ptxbind::sim
