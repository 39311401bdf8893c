// Memory: allocating, slicing, and the transfers that the host waits for.
#include <ptxbind/memory.hpp>

#include "base/fail.hpp"
#include "dispatch/allocation.hpp"
#include "dispatch/context_memory.hpp"
#include "dispatch/ordering.hpp"

namespace ptxbind::detail {

using driver::api;

namespace {

void transfer_now(const Allocation* owner, std::size_t bytes, const Action& transfer) {
  if (bytes == 0) return;
  const ContextScope scope(owner->context());
  owner->context().ordering().transfer(owner->users(), transfer);
}

}  // namespace

void fail_negative(std::int64_t value) { fail("a size, offset or extent is negative: {}", value); }

Memory::Memory(std::size_t count, std::size_t element_size, MemoryKind kind) {
  if (__builtin_mul_overflow(count, element_size, &bytes_)) {
    fail("cannot allocate {} elements of {} bytes: the size does not fit 64 bits", count, element_size);
  }
  if (bytes_ == 0) return;
  owner_ = std::make_shared<Allocation>(Context::current(), bytes_, kind);
  reference_ = {owner_->range().begin, owner_.get()};
}

Memory Memory::part(std::size_t offset, std::size_t count, std::size_t element_size) const {
  const std::size_t size = bytes_ / element_size;
  if (offset > size || count > size - offset) {
    fail("a slice of {} elements at offset {} does not lie within {} elements", count, offset, size);
  }
  Memory part = *this;
  part.reference_.address += offset * element_size;
  part.bytes_ = count * element_size;
  return part;
}

void Memory::check_elements(std::size_t size, std::size_t alignment) const {
  if (bytes_ % size != 0) fail("{} bytes are not a whole number of {}-byte elements", bytes_, size);
  if (reference_.address % alignment != 0)
    fail("the slice is not aligned to {} bytes, as its new element type needs", alignment);
}

void Memory::check_count(std::size_t count, std::size_t element_size) const {
  if (count != bytes_ / element_size) {
    fail("cannot copy between {} elements and a buffer of {}; use subspan() for part of a buffer", count,
         bytes_ / element_size);
  }
}

void Memory::initialize(const void* from) const {
  if (bytes_ == 0) return;
  owner_->context().ordering().initialize([&](cuda::Stream stream) {
    if (from == nullptr) return api().cuMemsetD8Async(reference_.address, 0, bytes_, stream);
    api().cuMemcpyHtoDAsync(reference_.address, from, bytes_, stream);
  });
}

void Memory::write(const void* from, std::size_t count, std::size_t element_size) const {
  check_count(count, element_size);
  transfer_now(owner_.get(), bytes_, [&](cuda::Stream stream) {
    api().cuMemcpyHtoDAsync(reference_.address, from, bytes_, stream);
  });
}

void Memory::read(void* to, std::size_t count, std::size_t element_size) const {
  check_count(count, element_size);
  transfer_now(owner_.get(), bytes_,
               [&](cuda::Stream stream) { api().cuMemcpyDtoHAsync(to, reference_.address, bytes_, stream); });
}

void* Memory::host_address() const {
  if (!owner_) return nullptr;
  if (owner_->kind() == MemoryKind::device)
    fail("host_span() needs a pinned or managed buffer; use to_host()");
  const ContextScope scope(owner_->context());
  owner_->expose(Exposure::to_the_end);  // The host's address is the device's too.
  owner_->context().ordering().wait(all_streams);
  return reinterpret_cast<void*>(reference_.address);
}

Memory scratch(Queue queue, std::size_t bytes) {
  const StreamState& stream = *resolve(queue).stream;
  return stream.context().memory().scratch(stream, bytes);
}

}  // namespace ptxbind::detail
