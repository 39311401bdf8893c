// Allocations, copies, fills and textures.
#include "sim/driver/entry.hpp"

namespace ptxbind::sim {
namespace {

using AllocationKind = Allocation::Kind;

// A larger copy from pageable memory waits for its stream, as on a real driver, and needs no second buffer.
constexpr std::size_t largest_staged_copy = std::size_t{1} << 20;

Address allocate(Driver& driver, AllocationKind kind, std::size_t bytes) {
  const Context& context = Driver::healthy();
  driver.scheduler.forbid_unsafe_call(host_thread().capture_mode);
  if (bytes == 0 && kind != AllocationKind::pinned)
    refuse(Status::invalid_value, "an allocation needs at least one byte");
  return bytes == 0 ? 0 : driver.allocate(context, kind, bytes);
}

void release(Driver& driver, Address address, bool is_pinned) {
  if (address == 0) return;
  driver.scheduler.forbid_unsafe_call(host_thread().capture_mode);
  const Allocation* allocation = driver.memory.find(address);
  if (allocation == nullptr || allocation->region.base != address || !allocation->name.empty() ||
      (allocation->kind == AllocationKind::pinned) != is_pinned)
    refuse(Status::invalid_value, "{:#x} cannot be freed by this call: it {}", address,
           driver.memory.explain(address, 1));
  const Context& owner = driver.context_with_id(allocation->context_id);
  driver.scheduler.drain(owner);
  require_healthy(owner);
  driver.memory.free(address);
}

void require_allocated(const Driver& driver, Address address, std::size_t bytes) {
  if (bytes != 0 && driver.memory.find(address) == nullptr)
    refuse(Status::invalid_value, "the device address {:#x} {}", address,
           driver.memory.explain(address, bytes));
}

/// Without an allocation, every attribute is zero.
void describe_pointer(const Driver& driver, const Allocation* allocation, int attribute, void* value) {
  const auto give = [&]<class T>(T answer) {
    required(static_cast<T*>(value)) = allocation != nullptr ? answer : T{};
  };
  const Allocation none;
  const Allocation& known = allocation != nullptr ? *allocation : none;
  switch (attribute) {
    case cuda::pointer_buffer_id:
      return give(static_cast<unsigned long long>(known.id));
    case cuda::pointer_range_start:
      return give(known.region.base);
    case cuda::pointer_range_size:
      return give(known.region.bytes);
    case cuda::pointer_memory_type:
      return give(static_cast<unsigned>(known.kind == AllocationKind::pinned ? cuda::memory_host
                                                                             : cuda::memory_device));
    case cuda::pointer_context:
      return give(allocation != nullptr ? &driver.context_with_id(known.context_id) : nullptr);
    case cuda::pointer_pool:
      return give(static_cast<void*>(nullptr));
    default:
      refuse(Status::invalid_value, "the simulator has no pointer attribute {}", attribute);
  }
}

Copy::End checked_end(const Memory& memory, Address address, std::size_t bytes) {
  const bool is_pageable = address != 0 && is_host_address(address) && memory.find(address) == nullptr;
  if (!is_pageable) host_bytes(memory, address, bytes, Status::invalid_value);
  return {address, is_pageable};
}

void copy(Driver& driver, Address to, Address from, std::size_t bytes, cuda::Stream handle) {
  Stream& stream = driver.stream(handle);
  if (bytes == 0) return;
  Copy work{checked_end(driver.memory, to, bytes), checked_end(driver.memory, from, bytes), bytes};
  const bool waits =
      !stream.capture && (work.to.is_pageable || (work.from.is_pageable && bytes > largest_staged_copy));
  if (work.from.is_pageable && !waits && !stream.capture) {
    const auto* source = reinterpret_cast<const std::byte*>(from);
    work.staged.assign(source, source + bytes);
  }
  driver.scheduler.submit(stream, make_work(std::move(work)));
  if (!waits) return;
  driver.scheduler.run_to(stream.end());
  require_healthy(*stream.context);
}

template <class Pattern>
void fill(Driver& driver, Address to, Pattern pattern, std::size_t count, cuda::Stream handle) {
  Stream& stream = driver.stream(handle);
  if (count == 0) return;
  if (to % sizeof pattern != 0 || count > SIZE_MAX / sizeof pattern)
    refuse(Status::invalid_value, "a fill of {} values of {} bytes at {:#x} is misaligned or too long", count,
           sizeof pattern, to);

  host_bytes(driver.memory, to, count * sizeof pattern, Status::invalid_value);
  driver.scheduler.submit(stream, make_work(Fill{to, pattern, sizeof pattern, count}));
}

}  // namespace

extern "C" {

Status cuMemAlloc_v2(cuda::Address* address, std::size_t bytes) {
  return serve(Call::cuMemAlloc, [&](Driver& driver) {
    cuda::Address& result = required(address);
    result = allocate(driver, AllocationKind::device, bytes);
  });
}

Status cuMemAllocManaged(cuda::Address* address, std::size_t bytes, unsigned /*flags*/) {
  return serve(Call::cuMemAllocManaged, [&](Driver& driver) {
    cuda::Address& result = required(address);
    result = allocate(driver, AllocationKind::managed, bytes);
  });
}

Status cuMemHostAlloc(void** pointer, std::size_t bytes, unsigned /*flags*/) {
  return serve(Call::cuMemHostAlloc, [&](Driver& driver) {
    void*& result = required(pointer);
    result = reinterpret_cast<void*>(allocate(driver, AllocationKind::pinned, bytes));
  });
}

Status cuMemFree_v2(cuda::Address address) {
  return serve(Call::cuMemFree, [&](Driver& driver) { release(driver, address, false); });
}

Status cuMemFreeHost(void* pointer) {
  return serve(Call::cuMemFreeHost,
               [&](Driver& driver) { release(driver, reinterpret_cast<Address>(pointer), true); });
}

Status cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return serve(Call::cuMemGetInfo, [&](Driver& driver) {
    const std::size_t used = driver.memory.bytes_used(Driver::healthy().device);
    if (free != nullptr) *free = driver.options.memory_bytes - used;
    if (total != nullptr) *total = driver.options.memory_bytes;
  });
}

Status cuPointerGetAttribute(void* value, int attribute, cuda::Address address) {
  return serve(Call::cuPointerGetAttribute, [&](Driver& driver) {
    require_allocated(driver, address, 1);
    describe_pointer(driver, driver.memory.find(address), attribute, value);
  });
}

Status cuPointerGetAttributes(unsigned count, int* attributes, void** values, cuda::Address address) {
  return serve(Call::cuPointerGetAttributes, [&](Driver& driver) {
    for (unsigned i = 0; i < count; ++i)
      describe_pointer(driver, driver.memory.find(address), (&required(attributes))[i],
                       (&required(values))[i]);
  });
}

Status cuMemcpyAsync(cuda::Address to, cuda::Address from, std::size_t bytes, cuda::Stream stream) {
  return serve(Call::cuMemcpyAsync, [&](Driver& driver) { copy(driver, to, from, bytes, stream); });
}

Status cuMemcpyHtoDAsync_v2(cuda::Address to, const void* from, std::size_t bytes, cuda::Stream stream) {
  return serve(Call::cuMemcpyHtoDAsync, [&](Driver& driver) {
    require_allocated(driver, to, bytes);
    copy(driver, to, reinterpret_cast<Address>(from), bytes, stream);
  });
}

Status cuMemcpyDtoHAsync_v2(void* to, cuda::Address from, std::size_t bytes, cuda::Stream stream) {
  return serve(Call::cuMemcpyDtoHAsync, [&](Driver& driver) {
    require_allocated(driver, from, bytes);
    copy(driver, reinterpret_cast<Address>(to), from, bytes, stream);
  });
}

Status cuMemsetD8Async(cuda::Address to, unsigned char value, std::size_t count, cuda::Stream stream) {
  return serve(Call::cuMemsetD8Async, [&](Driver& driver) { fill(driver, to, value, count, stream); });
}

Status cuMemsetD16Async(cuda::Address to, unsigned short value, std::size_t count, cuda::Stream stream) {
  return serve(Call::cuMemsetD16Async, [&](Driver& driver) { fill(driver, to, value, count, stream); });
}

Status cuMemsetD32Async(cuda::Address to, unsigned value, std::size_t count, cuda::Stream stream) {
  return serve(Call::cuMemsetD32Async, [&](Driver& driver) { fill(driver, to, value, count, stream); });
}

Status cuTexObjectCreate(cuda::Texture* texture, const cuda::Resource* resource,
                         const cuda::Sampling* sampling, const void* /*view*/) {
  return serve(Call::cuTexObjectCreate, [&](Driver& driver) {
    cuda::Texture& result = required(texture);
    required(sampling);
    require_allocated(driver, required(resource).address, 1);
    if (resource->address % texture_alignment != 0 || resource->pitch % texture_pitch_alignment != 0) {
      refuse(Status::invalid_value,
             "a texture needs an address that is a multiple of {} and a pitch that is one of {}",
             texture_alignment, texture_pitch_alignment);
    }
    result = driver.textures.add({&Driver::healthy()});
  });
}

Status cuTexObjectDestroy(cuda::Texture texture) {
  return serve(Call::cuTexObjectDestroy, [&](Driver& driver) { driver.textures.remove(texture); });
}
}

}  // namespace ptxbind::sim
