#include <vector>

#include "capi/handles.hpp"
#include "capi/status.hpp"

using namespace ptxbind;
using namespace ptxbind::capi;

namespace {

Batch& batch_of(ptxbind_queue* queue) {
  if (!given(queue, "batch")->batch) fail("this queue is a stream, not a batch");
  return *queue->batch;
}

BatchOptions options_of(int flags) {
  if (flags < 0 || flags >= 2 * PTXBIND_NO_TUNE) fail("{} is not a set of PTXBIND_NO_* flags", flags);
  return {.merge = (flags & PTXBIND_NO_MERGE) == 0,
          .fuse = (flags & PTXBIND_NO_FUSE) == 0,
          .bake = (flags & PTXBIND_NO_BAKE) == 0,
          .dependent_launch = (flags & PTXBIND_NO_DEPENDENT_LAUNCH) == 0,
          .tune = (flags & PTXBIND_NO_TUNE) == 0};
}

Batch::NativeCall call_of(ptxbind_callback callback, void* user) {
  return [callback = given(callback, "callback"), user](CUstream_st* stream) {
    if (const int result = callback(stream, user); result != 0)
      fail("a batch's callback returned {}", result);
  };
}

std::vector<BufferUse> uses_of(const ptxbind_buffer* const* buffers, std::size_t count, const char* name) {
  std::vector<BufferUse> uses;
  for (std::size_t i = 0; i < count; ++i) {
    const ptxbind_buffer& buffer = *given(given(buffers, name)[i], name);
    uses.emplace_back(Ptr<void>(buffer.reference)).bytes = buffer.count * buffer.element.size;
  }
  return uses;
}

}  // namespace

ptxbind_status ptxbind_batch_create(ptxbind_queue* stream, int flags, ptxbind_queue** batch) {
  return answer(batch, "batch", [&] {
    const Stream chosen = stream != nullptr ? stream->stream : Stream::borrow(nullptr);
    return new ptxbind_queue{chosen, Batch(chosen, options_of(flags))};
  });
}

ptxbind_status ptxbind_batch_submit(ptxbind_queue* batch) {
  return guarded([&] { batch_of(batch).submit(); });
}

ptxbind_status ptxbind_batch_call(ptxbind_queue* batch, ptxbind_callback callback, void* user) {
  return guarded([&] { batch_of(batch).call(call_of(callback, user)); });
}

ptxbind_status ptxbind_batch_call_captured(ptxbind_queue* batch, const char* key,
                                           const ptxbind_buffer* const* reads, size_t read_count,
                                           ptxbind_buffer* const* writes, size_t write_count,
                                           ptxbind_callback callback, void* user) {
  return guarded([&] {
    batch_of(batch).call(given(key, "key"), uses_of(reads, read_count, "reads"),
                         uses_of(writes, write_count, "writes"), call_of(callback, user));
  });
}

ptxbind_status ptxbind_batch_explain(ptxbind_queue* batch, const char** text) {
  return answer(text, "text", [&] {
    std::string explanation = batch_of(batch).explain();
    return (batch->explanation = std::move(explanation)).c_str();
  });
}
