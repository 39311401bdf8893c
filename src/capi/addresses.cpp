// A program's own memory, by its addresses.
#include "capi/handles.hpp"
#include "capi/status.hpp"

using namespace ptxbind;
using namespace ptxbind::capi;
using detail::program_memory;

[[gnu::hot]] ptxbind_buffer* ptxbind_address(const void* address) {
  if (address == nullptr) return nullptr;
  return reinterpret_cast<ptxbind_buffer*>(reinterpret_cast<std::uintptr_t>(address) | address_tag);
}

ptxbind_status ptxbind_fill(void* to, const void* element, size_t element_size, size_t count,
                            ptxbind_queue* queue) {
  return guarded([&] {
    if (element_size == 0) fail("a fill's element needs at least one byte");
    program_memory(to, bytes_of(element_size, count), queue_of(queue))
        .fill(given(element, "element"), element_size, queue_of(queue));
  });
}

ptxbind_status ptxbind_copy(void* to, const void* from, size_t bytes, ptxbind_queue* queue) {
  // A batch fuses a copy with kernels whose threads take the same elements, and most have four bytes.
  const std::size_t element_size = bytes % 4 == 0 ? 4 : 1;
  return guarded([&] {
    program_memory(to, bytes_of(1, bytes), queue_of(queue))
        .copy_from(program_memory(from, bytes_of(1, bytes), queue_of(queue)), element_size, queue_of(queue));
  });
}

ptxbind_status ptxbind_upload(void* to, const void* values, size_t bytes, ptxbind_queue* queue) {
  return guarded([&] {
    program_memory(to, bytes_of(1, bytes), queue_of(queue))
        .write(host_array(values, bytes), bytes, 1, queue_of(queue));
  });
}

ptxbind_status ptxbind_download(void* values, const void* from, size_t bytes, ptxbind_queue* queue) {
  return guarded([&] {
    void* to = host_array(values, bytes);
    detail::collect(program_memory(from, bytes_of(1, bytes), queue_of(queue)).read(queue_of(queue)).get(), to,
                    0, bytes);
  });
}
