#include "capi/handles.hpp"
#include "capi/status.hpp"

using namespace ptxbind;
using namespace ptxbind::capi;
using detail::Memory;

namespace {

const Memory& memory_of(const ptxbind_buffer* buffer, const char* name = "buffer") {
  if (!given(buffer, name)->memory) fail("a borrowed buffer can only be given to kernels and batch calls");
  return *buffer->memory;
}

ptxbind_buffer* new_buffer(ValueType element, const Memory& memory) {
  return new ptxbind_buffer{element, memory.bytes() / element.size, memory.reference(), memory};
}

/// An empty array may be null.
template <class T>
T* host_array(T* values, std::size_t count) {
  return count == 0 ? values : given(values, "values");
}

}  // namespace

ptxbind_status ptxbind_buffer_create(ptxbind_kind kind, size_t element_size, size_t count, const void* values,
                                     ptxbind_buffer** buffer) {
  return answer(buffer, "buffer", [&] {
    const ValueType element = value_type_of(kind, element_size);
    const Memory memory(count, element_size, detail::MemoryKind::device);
    memory.initialize(values);
    return new_buffer(element, memory);
  });
}

ptxbind_status ptxbind_buffer_slice(const ptxbind_buffer* buffer, size_t offset, size_t count,
                                    ptxbind_buffer** slice) {
  return answer(slice, "slice", [&] {
    const Memory& whole = memory_of(buffer);
    return new_buffer(buffer->element, whole.part(offset, count, buffer->element.size));
  });
}

ptxbind_status ptxbind_buffer_borrow(ptxbind_kind kind, size_t element_size, size_t count, void* address,
                                     ptxbind_buffer** buffer) {
  return answer(buffer, "buffer", [&] {
    const ValueType element = value_type_of(kind, element_size);
    if (count > SIZE_MAX / element_size)
      fail("{} elements of {} bytes do not fit 64 bits", count, element_size);
    return new ptxbind_buffer{element, count,
                              device_span(static_cast<char*>(address), count * element_size).reference()};
  });
}

void ptxbind_buffer_destroy(ptxbind_buffer* buffer) { delete buffer; }

size_t ptxbind_buffer_count(const ptxbind_buffer* buffer) { return buffer != nullptr ? buffer->count : 0; }

ptxbind_status ptxbind_buffer_address(const ptxbind_buffer* buffer, void** address) {
  return answer(address, "address", [&] {
    detail::expose(given(buffer, "buffer")->reference, /*may_move=*/true);
    return reinterpret_cast<void*>(buffer->reference.address);
  });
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
    if (to->element != from->element) fail("cannot copy between buffers of different element types");
    destination.copy_from(source, to->element.size, queue_of(queue));
  });
}

ptxbind_status ptxbind_buffer_fill(ptxbind_buffer* buffer, const void* element, ptxbind_queue* queue) {
  return guarded(
      [&] { memory_of(buffer).fill(given(element, "element"), buffer->element.size, queue_of(queue)); });
}
