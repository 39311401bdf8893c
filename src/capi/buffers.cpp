#include <cstring>

#include "capi/handles.hpp"
#include "capi/status.hpp"

using namespace ptxbind;
using namespace ptxbind::capi;
using detail::Memory;

const Memory& capi::memory_of(const ptxbind_buffer* buffer, const char* name) {
  if (is_address(buffer) || !given(buffer, name)->memory)
    fail(
        "a borrowed buffer can only be given to kernels and batch calls; "
        "ptxbind_copy and its like take addresses");
  return *buffer->memory;
}

std::size_t capi::bytes_of(std::size_t element_size, std::size_t count) {
  // A language without unsigned numbers passes a negative count with its top bit set.
  if (count > INT64_MAX) detail::fail_negative(static_cast<std::int64_t>(count));
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(element_size, count, &bytes))
    fail("{} elements of {} bytes do not fit 64 bits", count, element_size);
  return bytes;
}

namespace {

using Held = std::shared_ptr<HeldStruct>;

ptxbind_buffer* new_buffer(ValueType element, const Memory& memory, const Held& held) {
  return new ptxbind_buffer{element, memory.bytes() / element.size, memory.reference(), memory, held};
}

Held held_struct(ptxbind_kind kind, const char* type) {
  return kind == PTXBIND_RECORD ? std::make_shared<HeldStruct>(type != nullptr ? type : "") : nullptr;
}

bool hold_different_structs(const ptxbind_buffer& a, const ptxbind_buffer& b) {
  return a.held && b.held && a.held->name() != nullptr && b.held->name() != nullptr &&
         std::strcmp(a.held->name(), b.held->name()) != 0;
}

}  // namespace

// The parentheses keep the header's macros out.
ptxbind_status(ptxbind_buffer_create)(ptxbind_kind kind, size_t element_size, size_t count,
                                      const void* values, ptxbind_buffer** buffer) {
  return ptxbind_buffer_create_named(nullptr, kind, element_size, count, values, buffer);
}

ptxbind_status(ptxbind_buffer_borrow)(ptxbind_kind kind, size_t element_size, size_t count, void* address,
                                      ptxbind_buffer** buffer) {
  return ptxbind_buffer_borrow_named(nullptr, kind, element_size, count, address, buffer);
}

ptxbind_status ptxbind_buffer_create_named(const char* type, ptxbind_kind kind, size_t element_size,
                                           size_t count, const void* values, ptxbind_buffer** buffer) {
  return ptxbind_buffer_create_in(PTXBIND_DEVICE_MEMORY, type, kind, element_size, count, values, buffer);
}

ptxbind_status ptxbind_buffer_create_in(ptxbind_memory place, const char* type, ptxbind_kind kind,
                                        size_t element_size, size_t count, const void* values,
                                        ptxbind_buffer** buffer) {
  return answer(buffer, "buffer", [&] {
    const ValueType element = value_type_of(kind, element_size);
    if (static_cast<unsigned>(place) > PTXBIND_MANAGED_MEMORY)
      fail("{} is not a kind of memory", static_cast<int>(place));
    const Memory memory(count, element_size, static_cast<detail::MemoryKind>(place),
                        values != nullptr ? detail::Contents::uploaded : detail::Contents::zeros);
    if (values != nullptr) memory.initialize(values);
    return new_buffer(element, memory, held_struct(kind, type));
  });
}

ptxbind_status ptxbind_buffer_slice(const ptxbind_buffer* buffer, size_t offset, size_t count,
                                    ptxbind_buffer** slice) {
  return answer(slice, "slice", [&] {
    const Memory& whole = memory_of(buffer);
    return new_buffer(buffer->element, whole.part(offset, count, buffer->element.size), buffer->held);
  });
}

ptxbind_status ptxbind_buffer_borrow_named(const char* type, ptxbind_kind kind, size_t element_size,
                                           size_t count, void* address, ptxbind_buffer** buffer) {
  return answer(buffer, "buffer", [&] {
    const ValueType element = value_type_of(kind, element_size);
    return new ptxbind_buffer{
        element, count, device_span(static_cast<char*>(address), bytes_of(element_size, count)).reference(),
        std::nullopt, held_struct(kind, type)};
  });
}

void ptxbind_buffer_destroy(ptxbind_buffer* buffer) {
  if (!is_address(buffer)) delete buffer;
}

size_t ptxbind_buffer_count(const ptxbind_buffer* buffer) {
  return buffer != nullptr && !is_address(buffer) ? buffer->count : 0;
}

ptxbind_status ptxbind_buffer_address(const ptxbind_buffer* buffer, void** address) {
  return answer(address, "address", [&] {
    const detail::Reference reference = reference_of(given(buffer, "buffer"));
    detail::expose(reference, /*may_move=*/true);
    return reinterpret_cast<void*>(reference.address);
  });
}

ptxbind_status ptxbind_buffer_host_address(const ptxbind_buffer* buffer, void** address) {
  return answer(address, "address", [&] { return memory_of(buffer).host_address(); });
}

ptxbind_status ptxbind_buffer_upload(ptxbind_buffer* buffer, const void* values, size_t count) {
  return guarded([&] { memory_of(buffer).write(host_array(values, count), count, buffer->element.size); });
}

ptxbind_status ptxbind_buffer_download(const ptxbind_buffer* buffer, void* values, size_t count) {
  return guarded([&] { memory_of(buffer).read(host_array(values, count), count, buffer->element.size); });
}

ptxbind_status ptxbind_buffer_upload_on(ptxbind_buffer* buffer, const void* values, size_t count,
                                        ptxbind_queue* queue) {
  return guarded([&] {
    memory_of(buffer).write(host_array(values, count), count, buffer->element.size, queue_of(queue));
  });
}

ptxbind_status ptxbind_buffer_copy(ptxbind_buffer* to, const ptxbind_buffer* from, ptxbind_queue* queue) {
  return guarded([&] {
    const Memory& destination = memory_of(to, "to");
    const Memory& source = memory_of(from, "from");
    if (to->element != from->element || hold_different_structs(*to, *from))
      fail("cannot copy between buffers of different element types");
    destination.copy_from(source, to->element.size, queue_of(queue));
  });
}

ptxbind_status ptxbind_buffer_fill(ptxbind_buffer* buffer, const void* element, ptxbind_queue* queue) {
  return guarded(
      [&] { memory_of(buffer).fill(given(element, "element"), buffer->element.size, queue_of(queue)); });
}
