#include <array>
#include <memory_resource>
#include <vector>

#include "batch/batch_state.hpp"
#include "capi/handles.hpp"
#include "capi/status.hpp"
#include "dispatch/batch_order.hpp"

using namespace ptxbind;
using namespace ptxbind::capi;

namespace {

Batch& batch_of(ptxbind_queue* queue) {
  if (!given(queue, "batch")->batch) fail("this queue is a stream, not a batch");
  return *queue->batch;
}

BatchOptions options_of(int flags) {
  if (flags < 0 || flags >= 2 * PTXBIND_NO_GROUP_STEPS)
    fail("{} is not a set of PTXBIND_NO_* flags and PTXBIND_EXCLUSIVE", flags);
  return {.merge = (flags & PTXBIND_NO_MERGE) == 0,
          .fuse = (flags & PTXBIND_NO_FUSE) == 0,
          .bake = (flags & PTXBIND_NO_BAKE) == 0,
          .dependent_launch = (flags & PTXBIND_NO_DEPENDENT_LAUNCH) == 0,
          .tune = (flags & PTXBIND_NO_TUNE) == 0,
          .exclusive = (flags & PTXBIND_EXCLUSIVE) != 0,
          .early_start = (flags & PTXBIND_NO_EARLY_START) == 0,
          .group_steps = (flags & PTXBIND_NO_GROUP_STEPS) == 0};
}

/// Takes over `call.user`.
Batch::NativeCall function_of(const ptxbind_call& call) {
  const auto user = call.release != nullptr ? std::shared_ptr<void>(call.user, call.release)
                                            : std::shared_ptr<void>(std::shared_ptr<void>(), call.user);
  return [callback = given(call.callback, "callback"), user](CUstream_st* stream) {
    const std::uint64_t before = failure_count();
    if (const int result = callback(stream, user.get()); result != 0) {
      const std::string cause = failure_count() != before ? ptxbind_last_error() : "";
      fail("a batch's callback returned {}{}{}", result, cause.empty() ? "" : ": ", cause);
    }
  };
}

std::pmr::vector<BufferUse> uses_of(const ptxbind_buffer* const* buffers, std::size_t count, const char* name,
                                    std::pmr::memory_resource& room) {
  std::pmr::vector<BufferUse> uses(&room);
  uses.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const ptxbind_buffer* buffer = given(given(buffers, name)[i], name);
    uses.emplace_back(Ptr<void>(reference_of(buffer))).bytes =
        is_address(buffer) ? 0 : buffer->count * buffer->element.size;
  }
  return uses;
}

void note_call(Batch& batch, const ptxbind_call& call, Batch::NativeCall function) {
  if (call.key == nullptr) return detail::call_at_any_time(batch, std::move(function));
  std::array<std::byte, 1024> stack;
  std::pmr::monotonic_buffer_resource room(stack.data(), stack.size());
  const auto reads = uses_of(call.reads, call.read_count, "reads", room);
  const auto writes = uses_of(call.writes, call.write_count, "writes", room);
  if (call.state == nullptr) return batch.call(call.key, reads, writes, std::move(function));
  std::pmr::vector<std::string_view> state(&room);
  state.reserve(call.state_count);
  for (const char* name : std::span(call.state, call.state_count)) state.emplace_back(given(name, "state"));
  batch.call(call.key, reads, writes, state, std::move(function));
}

void call_at_once(const Stream& stream, const Batch::NativeCall& function) {
  detail::StreamState& state = *detail::Internals::state(stream);
  const detail::ContextScope scope(state.context());
  { const detail::DirectWork after_notes(state, detail::all_streams); }
  const detail::Redirection default_work(stream);
  function(stream.native());
}

}  // namespace

ptxbind_status ptxbind_batch_create(ptxbind_queue* stream, int flags, ptxbind_queue** batch) {
  return answer(batch, "batch", [&] {
    const Stream chosen = stream_of(stream);
    return new ptxbind_queue{chosen, Batch(chosen, options_of(flags))};
  });
}

ptxbind_status ptxbind_batch_submit(ptxbind_queue* batch) {
  return guarded([&] { batch_of(batch).submit(); });
}

ptxbind_status ptxbind_batch_call(ptxbind_queue* batch, ptxbind_callback callback, void* user) {
  return guarded([&] {
    batch_of(batch).call(function_of({callback, user, nullptr, nullptr, nullptr, 0, nullptr, 0, nullptr, 0}));
  });
}

ptxbind_status ptxbind_batch_call_captured(ptxbind_queue* batch, const char* key,
                                           const ptxbind_buffer* const* reads, size_t read_count,
                                           ptxbind_buffer* const* writes, size_t write_count,
                                           ptxbind_callback callback, void* user) {
  return guarded([&] {
    const ptxbind_call call{callback,   user,   nullptr,     given(key, "key"), reads,
                            read_count, writes, write_count, nullptr,           0};
    note_call(batch_of(batch), call, function_of(call));
  });
}

ptxbind_status ptxbind_queue_call(ptxbind_queue* queue, const ptxbind_call* call) {
  return guarded([&] {
    Batch::NativeCall function = function_of(*given(call, "call"));
    if (queue != nullptr && queue->batch) return note_call(*queue->batch, *call, std::move(function));
    call_at_once(stream_of(queue), function);
  });
}

ptxbind_status ptxbind_batch_forget(ptxbind_queue* batch, const char* key) {
  return guarded([&] { batch_of(batch).forget(given(key, "key")); });
}

struct ptxbind_scope : BatchScope {
  using BatchScope::BatchScope;
};

ptxbind_status ptxbind_scope_begin(ptxbind_queue* batch, ptxbind_scope** scope) {
  return answer(scope, "scope", [&] { return new ptxbind_scope(batch_of(batch)); });
}

void ptxbind_scope_end(ptxbind_scope* scope) { delete scope; }

ptxbind_status ptxbind_batch_counts(ptxbind_queue* batch, ptxbind_counts* counts) {
  return answer(counts, "counts", [&] {
    const BatchCounts now = batch_of(batch).counts();
    return ptxbind_counts{now.submits,           now.plain_runs,  now.new_plans,      now.replays,
                          now.rewritten_replays, now.fallbacks,   now.launches_noted, now.launches_run,
                          now.bypasses,          now.early_starts};
  });
}

ptxbind_status ptxbind_batch_wait_for_compiler(ptxbind_queue* batch) {
  return guarded([&] { batch_of(batch).wait_for_compiler(); });
}

ptxbind_status ptxbind_batch_explain(ptxbind_queue* batch, const char** text) {
  return answer(text, "text", [&] {
    std::string explanation = batch_of(batch).explain();
    return (batch->explanation = std::move(explanation)).c_str();
  });
}

ptxbind_status ptxbind_batch_graphviz(ptxbind_queue* batch, const char** text) {
  return answer(text, "text", [&] {
    std::string drawing = batch_of(batch).graphviz();
    return (batch->explanation = std::move(drawing)).c_str();
  });
}
