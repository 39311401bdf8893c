// Allocations and frees in a stream's order. A pool holds no memory of its own here, so each allocation is
// new, and a use after its free is caught.
#include "sim/driver/entry.hpp"

namespace ptxbind::sim {
namespace {

Stream& uncaptured_stream(Driver& driver, cuda::Stream handle) {
  Stream& stream = driver.stream(handle);
  if (stream.capture) refuse(Status::not_supported, "the simulator's graphs cannot allocate or free");
  return stream;
}

}  // namespace

extern "C" {

Status cuMemPoolCreate(cuda::Pool* pool, const cuda::PoolProperties* properties) {
  return serve(Call::cuMemPoolCreate, [&](Driver& driver) {
    cuda::Pool& result = required(pool);
    driver.device(required(properties).device);
    result = driver.pools.add(cuda::Device{properties->device});
  });
}

Status cuMemPoolSetAttribute(cuda::Pool pool, int attribute, void* value) {
  return serve(Call::cuMemPoolSetAttribute, [&](Driver& driver) {
    driver.pools[pool];
    required(static_cast<std::uint64_t*>(value));
    if (attribute != cuda::pool_release_threshold)
      refuse(Status::invalid_value, "the simulator has no pool attribute {}", attribute);
  });
}

Status cuMemPoolTrimTo(cuda::Pool pool, std::size_t /*bytes_to_keep*/) {
  return serve(Call::cuMemPoolTrimTo, [&](Driver& driver) { driver.pools[pool]; });
}

Status cuMemPoolDestroy(cuda::Pool pool) {
  return serve(Call::cuMemPoolDestroy, [&](Driver& driver) { driver.pools.remove(pool); });
}

Status cuMemAllocFromPoolAsync(cuda::Address* address, std::size_t bytes, cuda::Pool pool,
                               cuda::Stream stream) {
  return serve(Call::cuMemAllocFromPoolAsync, [&](Driver& driver) {
    cuda::Address& result = required(address);
    const Context& context = *uncaptured_stream(driver, stream).context;
    if (driver.pools[pool] != context.device) refuse(Status::not_supported, "the pool is another device's");
    result = bytes == 0 ? 0 : driver.allocate(context, Allocation::Kind::device, bytes);
  });
}

Status cuMemFreeAsync(cuda::Address address, cuda::Stream stream) {
  return serve(Call::cuMemFreeAsync, [&](Driver& driver) {
    const Allocation* allocation = driver.memory.find(address);
    if (allocation == nullptr || allocation->region.base != address || !allocation->name.empty() ||
        allocation->kind != Allocation::Kind::device)
      refuse(Status::invalid_value, "{:#x} cannot be freed by this call: it {}", address,
             driver.memory.explain(address, 1));
    driver.scheduler.submit(uncaptured_stream(driver, stream), make_work(Release{address}));
  });
}
}

}  // namespace ptxbind::sim
