#include "sim/driver/device.hpp"

#include <algorithm>

#include "base/cuda_types.hpp"
#include "sim/machine/refuse.hpp"

namespace ptxbind::sim {
namespace {

constexpr std::size_t kib = 1024;

// Each row holds up to the next one.
constexpr Device generations[] = {
    {0, 48 * kib, 2048, 16},   {50, 48 * kib, 2048, 32},   {70, 96 * kib, 2048, 32},
    {75, 64 * kib, 1024, 16},  {80, 163 * kib, 2048, 32},  {86, 99 * kib, 1536, 16},
    {87, 163 * kib, 1536, 16}, {88, 99 * kib, 1536, 16},   {89, 99 * kib, 1536, 24},
    {90, 227 * kib, 2048, 32}, {110, 227 * kib, 1536, 24}, {120, 99 * kib, 1536, 24},
};

}  // namespace

Device Device::of_capability(int sm) {
  Device device = *std::prev(std::ranges::upper_bound(generations, sm, {}, &Device::sm));
  device.sm = sm;
  return device;
}

int Device::attribute(int which) const {
  const std::pair<int, std::size_t> attributes[] = {
      {cuda::device_max_threads_per_block, max_threads_per_block},
      {cuda::device_max_block_x, max_block[0]},
      {cuda::device_max_block_y, max_block[1]},
      {cuda::device_max_block_z, max_block[2]},
      {cuda::device_max_grid_x, max_grid[0]},
      {cuda::device_max_grid_y, max_grid[1]},
      {cuda::device_max_grid_z, max_grid[2]},
      {cuda::device_shared_per_block, default_shared_limit},
      {cuda::device_shared_per_block_opt_in, shared_per_block},
      {cuda::device_texture_alignment, texture_alignment},
      {cuda::device_texture_pitch_alignment, texture_pitch_alignment},
      {cuda::device_multiprocessors, multiprocessor_count},
      {cuda::device_threads_per_multiprocessor, threads_per_multiprocessor},
      {cuda::device_l2_bytes, 4096 * kib},
      {cuda::device_concurrent_managed_access, 1},
      {cuda::device_has_pools, 1},
      {cuda::device_major, sm / 10},
      {cuda::device_minor, sm % 10},
  };
  for (const auto& [attribute, value] : attributes) {
    if (attribute == which) return static_cast<int>(value);
  }
  refuse(Status::invalid_value, "the simulator has no device attribute {}", which);
}

std::size_t Device::occupancy(std::size_t threads, std::size_t shared_bytes) const {
  if (threads > max_threads_per_block || shared_bytes > shared_per_block) return 0;
  const std::size_t reserved = sm >= 80 ? kib : 0;  // the driver's own, in each block
  return std::min({blocks_per_multiprocessor, threads_per_multiprocessor / align_up(threads, warp_size),
                   (shared_per_block + reserved) / std::max<std::size_t>(shared_bytes + reserved, 1)});
}

}  // namespace ptxbind::sim
