#include <chrono>

#include "sim/isa/decoder.hpp"
#include "sim/machine/block.hpp"

namespace ptxbind::sim {
namespace {

const Launch& launch_of(const Warp& warp) { return warp.block().launch(); }

void fill_register(Warp& warp, const Op& op, Mask active, Bits value) {
  Lanes& result = warp.write(op.slots[0]);
  if (active == all_lanes) return result.fill(value);
  for (const int lane : LanesOf{active}) result[lane] = value;
}

/// A register with one value in the whole warp. Its function also takes the axis, `x`, `y` or `z`.
template <class Function>
constexpr Handler uniform(Function /*function*/) {
  return [](Warp& warp, const Op& op, Mask active) {
    fill_register(warp, op, active, Function{}(warp, op.detail));
  };
}

template <class Function>
constexpr Handler by_lane(Function /*function*/) {
  return [](Warp& warp, const Op& op, Mask active) {
    for (const int lane : LanesOf{active}) warp.write(op.slots[0])[lane] = Function{}(lane);
  };
}

void read_thread_index(Warp& warp, const Op& op, Mask active) {
  const Extent extent = launch_of(warp).block;
  auto [x, y, z] = coordinates(warp.index() * warp_size, extent);
  Lanes& result = warp.write(op.slots[0]);
  // Counting up costs less than a division in each lane.
  for (int lane = 0; lane < warp_size; ++lane) {
    if ((active & lane_bit(lane)) != 0) result[lane] = op.detail == 0 ? x : op.detail == 1 ? y : z;
    if (++x < extent[0]) continue;
    x = 0;
    if (++y < extent[1]) continue;
    y = 0;
    ++z;
  }
}

/// Every clock counts the host's nanoseconds. `detail` selects the high word.
void read_clock(Warp& warp, const Op& op, Mask active) {
  warp.poll();
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  fill_register(warp, op, active, static_cast<Bits>(now.count()) >> 32 * op.detail);
}

u32 index_in_cluster(const Warp& warp, u32 axis) {
  return warp.block().index()[axis] % launch_of(warp).cluster[axis];
}

u32 rank_in_cluster(const Warp& warp) {
  const Extent& cluster = launch_of(warp).cluster;
  return (index_in_cluster(warp, 2) * cluster[1] + index_in_cluster(warp, 1)) * cluster[0] +
         index_in_cluster(warp, 0);
}

struct SpecialRegister {
  std::string_view name;
  Handler read;
  u32 detail = 0;
};

constexpr SpecialRegister special_registers[] = {
    {"%tid", read_thread_index},
    {"%ntid", uniform([](Warp& warp, u32 axis) { return launch_of(warp).block[axis]; })},
    {"%ctaid", uniform([](Warp& warp, u32 axis) { return warp.block().index()[axis]; })},
    {"%nctaid", uniform([](Warp& warp, u32 axis) { return launch_of(warp).grid[axis]; })},
    {"%laneid", by_lane([](int lane) { return lane; })},
    {"%lanemask_eq", by_lane([](int lane) { return lane_bit(lane); })},
    {"%lanemask_lt", by_lane([](int lane) { return ~(all_lanes << lane); })},
    {"%lanemask_le", by_lane([](int lane) { return ~(all_lanes << lane << 1); })},
    {"%lanemask_gt", by_lane([](int lane) { return all_lanes << lane << 1; })},
    {"%lanemask_ge", by_lane([](int lane) { return all_lanes << lane; })},
    {"%warpid", uniform([](Warp& warp, u32) { return warp.index(); })},
    {"%nwarpid", uniform([](Warp&, u32) { return 64; })},
    {"%smid", uniform([](Warp& warp, u32) { return warp.block().number() % multiprocessor_count; })},
    {"%nsmid", uniform([](Warp&, u32) { return multiprocessor_count; })},
    {"%dynamic_smem_size", uniform([](Warp& warp, u32) { return launch_of(warp).dynamic_shared_bytes; })},
    {"%total_smem_size", uniform([](Warp& warp, u32) { return warp.block().shared().bytes; })},
    {"%clusterid", uniform([](Warp& warp, u32 axis) {
       return warp.block().index()[axis] / launch_of(warp).cluster[axis];
     })},
    {"%nclusterid", uniform([](Warp& warp, u32 axis) {
       return launch_of(warp).grid[axis] / launch_of(warp).cluster[axis];
     })},
    {"%cluster_ctaid", uniform([](Warp& warp, u32 axis) { return index_in_cluster(warp, axis); })},
    {"%cluster_nctaid", uniform([](Warp& warp, u32 axis) { return launch_of(warp).cluster[axis]; })},
    {"%cluster_ctarank", uniform([](Warp& warp, u32) { return rank_in_cluster(warp); })},
    {"%cluster_nctarank", uniform([](Warp& warp, u32) { return volume(launch_of(warp).cluster); })},
    {"%is_explicit_cluster", uniform([](Warp& warp, u32) { return launch_of(warp).has_cluster; })},
    // Where cooperative groups look for the grid's barrier.
    {"%envreg1", uniform([](Warp& warp, u32) { return launch_of(warp).grid_workspace >> 32; })},
    {"%envreg2", uniform([](Warp& warp, u32) { return launch_of(warp).grid_workspace; })},
    {"%clock", read_clock},
    {"%clock_hi", read_clock, 1},
    {"%clock64", read_clock},
    {"%globaltimer", read_clock},
    {"%globaltimer_lo", read_clock},
    {"%globaltimer_hi", read_clock, 1},
};

}  // namespace

bool read_special_register(Decoder& decoder, const std::string& name, Slot result) {
  if (name == "%reserved_smem_offset_1") {
    decoder.program().lowest_shared_address = reserved_shared_address;
    decoder.emit("_copy", result, {decoder.constant(reserved_shared_address)});
    return true;
  }
  const bool has_axis = name.ends_with(".x") || name.ends_with(".y") || name.ends_with(".z");
  const std::string_view stem = std::string_view(name).substr(0, name.size() - (has_axis ? 2 : 0));
  for (const SpecialRegister& special : special_registers) {
    if (special.name != stem || (has_axis && special.read == read_clock)) continue;
    decoder.emit(special.read, {result}).detail = has_axis ? name.back() - 'x' : special.detail;
    return true;
  }
  return false;
}

}  // namespace ptxbind::sim
