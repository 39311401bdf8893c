// Joins calls of the C API that Go must make on one thread.
#pragma once

#include <stdlib.h>
#include <string.h>

#include <ptxbind/ptxbind.h>

// The last error belongs to the thread, which a goroutine may leave between two calls into C.
typedef struct failure {
  int status;
  int driver_status;
  char message[];
} failure;

static inline failure* failure_of(ptxbind_status status) {
  if (status == PTXBIND_OK) return NULL;
  failure* result = malloc(sizeof *result + strlen(ptxbind_last_error()) + 1);
  if (result == NULL) abort();  // as Go does when it has no memory
  result->status = status;
  result->driver_status = ptxbind_last_driver_status();
  strcpy(result->message, ptxbind_last_error());
  return result;
}

static inline const char* message_of(const failure* failed) { return failed->message; }

// Go must not store a pointer in fresh C memory: its collector would follow what lay there before.
static inline ptxbind_module* new_module(const char* table, size_t size) {
  ptxbind_module* module = malloc(sizeof *module);
  if (module == NULL) abort();
  *module = (ptxbind_module){table, size, NULL};
  return module;
}

// go_NAME is ptxbind_NAME with the whole failure as its result.
#define BRIDGE(name, arguments, ...) \
  static inline failure* go_##name(__VA_ARGS__) { return failure_of(ptxbind_##name arguments); }

// clang-format off
BRIDGE(stream_create, (false, stream), ptxbind_queue** stream)
BRIDGE(stream_borrow, ((void*)native, stream), uintptr_t native, ptxbind_queue** stream)
BRIDGE(queue_synchronize, (queue), ptxbind_queue* queue)
BRIDGE(batch_create, (stream, flags, batch), ptxbind_queue* stream, int flags, ptxbind_queue** batch)
BRIDGE(batch_submit, (batch), ptxbind_queue* batch)
BRIDGE(batch_forget, (batch, key), ptxbind_queue* batch, const char* key)
BRIDGE(batch_counts, (batch, counts), ptxbind_queue* batch, ptxbind_counts* counts)
BRIDGE(batch_explain, (batch, text), ptxbind_queue* batch, const char** text)
BRIDGE(batch_wait_for_compiler, (batch), ptxbind_queue* batch)
BRIDGE(buffer_create, (PTXBIND_UNTYPED, 1, bytes, NULL, buffer), size_t bytes, ptxbind_buffer** buffer)
BRIDGE(buffer_address, (buffer, (void**)address), ptxbind_buffer* buffer, uintptr_t* address)
BRIDGE(fill, ((void*)to, &bits, size, count, queue), uintptr_t to, uint64_t bits, size_t size, size_t count, ptxbind_queue* queue)
BRIDGE(copy, ((void*)to, (void*)from, bytes, queue), uintptr_t to, uintptr_t from, size_t bytes, ptxbind_queue* queue)
BRIDGE(upload, ((void*)to, from, bytes, queue), uintptr_t to, const char* from, size_t bytes, ptxbind_queue* queue)
BRIDGE(download, (to, (void*)from, bytes, queue), char* to, uintptr_t from, size_t bytes, ptxbind_queue* queue)
BRIDGE(module_get, (module, name, to, 1, bytes), ptxbind_module* module, const char* name, char* to, size_t bytes)
BRIDGE(module_set_on, (module, name, from, bytes, queue), ptxbind_module* module, const char* name, const char* from, size_t bytes, ptxbind_queue* queue)
BRIDGE(preload, (true), void)
BRIDGE(report_after_exit, (), void)
// clang-format on

// `words` are the grid and the block, and then for each argument a word with its size and kind,
// and its bytes.
static inline failure* go_launch(uintptr_t module, size_t kernel, uintptr_t queue, const int64_t* words,
                                 size_t count) {
  const ptxbind_launch launch =
      ptxbind_grid(words[0], words[1], words[2], words[3], words[4], words[5], (ptxbind_queue*)queue);
  ptxbind_argument arguments[count + 1];
  words += 6;
  for (size_t i = 0; i < count; ++i) {
    const ptxbind_kind kind = (ptxbind_kind)(*words & 0xff);
    const size_t size = (size_t)(*words++ >> 8);
    const void* value = kind == PTXBIND_POINTER ? (void*)ptxbind_address((void*)*words) : (void*)words;
    arguments[i] = (ptxbind_argument){kind, (uint32_t)size, value};
    words += (size + 7) / 8;
  }
  return failure_of(ptxbind_module_launch((ptxbind_module*)module, kernel, &launch, arguments, count));
}

// Go exports these.
int ptxbindRunCall(uintptr_t stream, uintptr_t handle);
void ptxbindReleaseCall(uintptr_t handle);
void ptxbindVisitTime(ptxbind_kernel_time* time, uintptr_t handle);

// Go must not see its handles, which are small numbers, as pointers.
static inline int run_call(void* stream, void* handle) {
  return ptxbindRunCall((uintptr_t)stream, (uintptr_t)handle);
}
static inline void release_call(void* handle) { ptxbindReleaseCall((uintptr_t)handle); }
static inline void visit_time(const ptxbind_kernel_time* time, void* handle) {
  ptxbindVisitTime((ptxbind_kernel_time*)time, (uintptr_t)handle);
}

// `addresses` are those read and then those written. `key` is followed by `names` more strings.
static inline failure* go_call(ptxbind_queue* queue, uintptr_t handle, const char* key, size_t names,
                               const uintptr_t* addresses, size_t reads, size_t writes) {
  ptxbind_buffer* buffers[reads + writes + 1];
  for (size_t i = 0; i < reads + writes; ++i) buffers[i] = ptxbind_address((void*)addresses[i]);
  const char* texts[names + 2];
  texts[0] = key;
  for (size_t i = 0; i < names; ++i) texts[i + 1] = texts[i] + strlen(texts[i]) + 1;
  const ptxbind_call call = {.callback = run_call,
                             .user = (void*)handle,
                             .release = release_call,
                             .key = key,
                             .reads = (const ptxbind_buffer* const*)buffers,
                             .read_count = reads,
                             .writes = buffers + reads,
                             .write_count = writes,
                             .state = names > 0 ? texts + 1 : NULL,
                             .state_count = names};
  return failure_of(ptxbind_queue_call(queue, &call));
}

static inline failure* go_kernel_times(uintptr_t handle) {
  return failure_of(ptxbind_kernel_times(visit_time, (void*)handle));
}
