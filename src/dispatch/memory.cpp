// Memory: allocating, slicing, and the transfers that the host waits for.
#include <ptxbind/memory.hpp>

#include "base/fail.hpp"
#include "dispatch/allocator.hpp"
#include "dispatch/host_wait.hpp"
#include "dispatch/pending_read.hpp"
#include "dispatch/read_ahead.hpp"

namespace ptxbind::detail {

using driver::api;

void fail_negative(std::int64_t value) { fail("a size, offset or extent is negative: {}", value); }

void fail_index(std::size_t index, std::size_t size) {
  fail("element {} does not lie within {} elements", index, size);
}

void fail_expiring_member() {
  fail(
      "a pointer member was given a slice whose buffer is freed at the end of the statement; "
      "keep the buffer or the slice in a variable for as long as kernels use the pointer");
}

Memory::Memory(std::size_t count, std::size_t element_size, MemoryKind kind, Contents contents) {
  if (__builtin_mul_overflow(count, element_size, &bytes_)) {
    fail("cannot allocate {} elements of {} bytes: the size does not fit 64 bits", count, element_size);
  }
  if (bytes_ == 0) return;
  Context& home = Context::current().home();
  const bool may_reuse = kind == MemoryKind::device && contents != Contents::uploaded;
  owner_ = may_reuse ? reuse_or_allocate(home, bytes_) : allocate(home, bytes_, kind);
  reference_ = {owner_->range().begin, owner_.get()};
  if (contents == Contents::zeros) owner_->zero(element_size);
}

void Memory::run_waiting_calls() const noexcept {
  if (driver::is_off_limits() || PendingWork::is_within_submit()) return;
  StreamRegistry& registry = StreamRegistry::of(owner_->context());
  const StreamSet candidates = registry.activity().with_calls & registry.activity().noting.get();
  if (candidates == 0) return;
  owner_->context().clean_up([&] {
    for (const auto& stream : registry.in(candidates))
      stream->pending().submit_calls_that_may_use(*owner_, OnFailure::keep);
  });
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
  transfer_unordered(owner_->context(), [&](cuda::Stream stream) {
    api().cuMemcpyHtoDAsync(reference_.address, from, bytes_, stream);
  });
}

void Memory::write(const void* from, std::size_t count, std::size_t element_size) const {
  check_count(count, element_size);
  if (bytes_ == 0) return;
  if (Shadow* shadow = owner_->shadow()) shadow->admit_thread();
  owner_->prepare_for_host();
  // What lost work left in the buffer does not matter to an upload, and is gone after a whole one.
  transfer_now(
      owner_->context(), {.users = owner_->known_users(), .is_exposed = owner_->is_exposed()},
      [&](cuda::Stream stream) { api().cuMemcpyHtoDAsync(reference_.address, from, bytes_, stream); });
  if (AddressRange{reference_.address, reference_.address + bytes_} == owner_->range())
    owner_->context().failures().forget(*owner_);
}

void Memory::read(void* to, std::size_t count, std::size_t element_size) const {
  check_count(count, element_size);
  if (bytes_ == 0) return;
  owner_->prepare_for_host();
  Context& home = owner_->context();
  const Reference from{reference_.address, owner_.get()};
  PolledReads::Lease slot = slot_for_read(from, bytes_);
  transfer_and_wait(home, owner_->usage(), [&](cuda::Stream stream) {
    const Lull::Number lull = StreamRegistry::of(home).activity().lull.current();
    if (PolledReads::Lease made_ahead = ReadAhead::of(home).claim(lull, stream, from, bytes_)) {
      slot = std::move(made_ahead);
    } else if (slot) {
      slot->launch(stream);
    } else {
      api().cuMemcpyDtoHAsync(to, from.address, bytes_, stream);
      return api().cuStreamSynchronize(stream);
    }
    slot->collect(to);
  });
  if (!slot) PolledReads::of(home).count_copy(bytes_);
}

void* Memory::host_address() const {
  if (!owner_) return nullptr;
  if (owner_->kind() == MemoryKind::device)
    fail("host_span() needs a pinned or managed buffer; use to_host()");
  const Usage usage = owner_->usage();
  owner_->expose(Exposure::to_the_end);  // The host's address is the device's too.
  wait_for(owner_->context(), usage);
  return reinterpret_cast<void*>(reference_.address);
}

}  // namespace ptxbind::detail
