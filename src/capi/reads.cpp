// Reads that take their place in a queue, and are collected later.
#include "capi/handles.hpp"
#include "capi/status.hpp"

using namespace ptxbind;
using namespace ptxbind::capi;

struct ptxbind_read {
  ptxbind_read(const detail::Memory& from, const ptxbind_queue* queue)
      : state(from.read(queue_of(queue))), bytes(from.bytes()) {}

  std::shared_ptr<detail::ReadState> state;
  std::size_t bytes;
};

ptxbind_status ptxbind_buffer_read(const ptxbind_buffer* buffer, ptxbind_queue* queue, ptxbind_read** read) {
  return answer(read, "read", [&] { return new ptxbind_read(memory_of(buffer), queue); });
}

ptxbind_status ptxbind_address_read(const void* from, size_t bytes, ptxbind_queue* queue,
                                    ptxbind_read** read) {
  return answer(read, "read", [&] {
    return new ptxbind_read(detail::program_memory(from, bytes_of(1, bytes), queue_of(queue)), queue);
  });
}

ptxbind_status ptxbind_read_collect(ptxbind_read* read, void* values, size_t bytes) {
  return guarded([&] {
    if (bytes != given(read, "read")->bytes) fail("the read has {} bytes, not {}", read->bytes, bytes);
    detail::collect(read->state.get(), host_array(values, bytes), 0, bytes);
  });
}

void ptxbind_read_destroy(ptxbind_read* read) { delete read; }
