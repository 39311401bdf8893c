// Kernels built from CUB, cooperative groups, libcu++ and the half-precision headers.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>

namespace groups = cooperative_groups;

struct Table {
  int values[16];
};

extern "C" {

__global__ void sort_and_scan(int* data) {
  using Sort = cub::BlockRadixSort<int, 128, 2>;
  using Scan = cub::BlockScan<int, 128>;
  __shared__ Sort::TempStorage sort_storage;
  __shared__ Scan::TempStorage scan_storage;
  int items[2] = {data[2 * threadIdx.x], data[2 * threadIdx.x + 1]};
  Sort(sort_storage).Sort(items);
  Scan(scan_storage).InclusiveSum(items, items);
  data[2 * threadIdx.x] = items[0];
  data[2 * threadIdx.x + 1] = items[1];
}

__global__ void reduce_tiles(int* out) {
  const auto tile = groups::tiled_partition<8>(groups::this_thread_block());
  out[threadIdx.x] = groups::reduce(tile, static_cast<int>(threadIdx.x), groups::plus<int>());
}

__global__ void reduce_warp_pairs(int* out) {
  __shared__ groups::block_tile_memory<128> scratch;
  const auto tile = groups::tiled_partition<64>(groups::this_thread_block(scratch));
  out[threadIdx.x] = groups::reduce(tile, static_cast<int>(threadIdx.x), groups::plus<int>());
}

#pragma nv_diag_suppress static_var_with_dynamic_init
__global__ void rotate_with_barrier(int* data) {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ int staged[96];
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  for (int round = 0; round < 3; ++round) {
    cuda::memcpy_async(&staged[threadIdx.x], &data[threadIdx.x], sizeof(int), barrier);
    barrier.arrive_and_wait();
    data[threadIdx.x] = staged[(threadIdx.x + 40) % 96];
    barrier.arrive_and_wait();
  }
}

// Each thread that takes the branch gets a ticket of its own, with one atomic for each group.
__global__ void take_tickets(int* counter, int* taken) {
  if (threadIdx.x % 3 != 0) return;
  const auto group = groups::coalesced_threads();
  int first = 0;
  if (group.thread_rank() == 0)
    first = cuda::atomic_ref<int, cuda::thread_scope_device>(*counter).fetch_add(group.size());
  ++taken[group.shfl(first, 0) + group.thread_rank()];
}

__global__ void rotate_grid(int* data, int rounds) {
  const auto grid = groups::this_grid();
  for (int round = 0; round < rounds; ++round) {
    const int next = data[(grid.thread_rank() + blockDim.x) % grid.size()];
    grid.sync();
    data[grid.thread_rank()] = next;
    grid.sync();
  }
}

__global__ void reverse_through_shared(int* data) {
  __shared__ int staged[64];
  __pipeline_memcpy_async(&staged[threadIdx.x], &data[threadIdx.x], sizeof(int));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  data[threadIdx.x] = staged[63 - threadIdx.x];
}

__global__ void look_up(const __grid_constant__ Table table, int* out) {
  const int* volatile values = table.values;
  out[threadIdx.x] = values[15 - threadIdx.x];
}

__global__ void use_halves(float* data) {
  const float x = data[threadIdx.x];
  const __half2 pair = __hfma2(__floats2half2_rn(x, 1), __float2half2_rn(2), __floats2half2_rn(0.5F, x));
  data[threadIdx.x] = __low2float(pair) + __high2float(pair) +
                      __bfloat162float(__hmul(__float2bfloat16(x), __float2bfloat16(4)));
}
}
