// The C API: C99, and plain enough to bind from Fortran, Rust and Go. Each function does what its namesake in
// <ptxbind/ptxbind.hpp> does, and reports a failure as a status.
#ifndef PTXBIND_H
#define PTXBIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <ptxbind/export.hpp>

#ifdef __cplusplus
extern "C" {
#endif

// Errors

typedef enum ptxbind_status {
  PTXBIND_OK = 0,
  PTXBIND_REFUSED = 1,        ///< by the library itself: a wrong argument, size or name
  PTXBIND_OUT_OF_MEMORY = 2,  ///< on the device or the host
  PTXBIND_DRIVER_ERROR = 3,   ///< a driver call failed, no image suits the device, or a kernel faulted
  PTXBIND_UNAVAILABLE = 4     ///< there is no working driver with a device
} ptxbind_status;

#define PTXBIND_CHECKED PTXBIND_API __attribute__((warn_unused_result)) ptxbind_status

/// The cause of this thread's latest failure. The text lasts until its next one.
PTXBIND_API const char* ptxbind_last_error(void);

/// The driver's `CUresult` for that failure, or 0.
PTXBIND_API int ptxbind_last_driver_status(void);

// Devices

typedef struct ptxbind_device_info {
  char name[256];
  int capability;  ///< 10 * major + minor
  int multiprocessors;
  size_t memory_bytes;
  size_t max_shared_bytes;
} ptxbind_device_info;

PTXBIND_API bool ptxbind_available(void);
PTXBIND_CHECKED ptxbind_device_count(int* count);
PTXBIND_CHECKED ptxbind_device_describe(int ordinal, ptxbind_device_info* info);
PTXBIND_CHECKED ptxbind_device_current(int* ordinal);
PTXBIND_CHECKED ptxbind_device_make_current(int ordinal);

/// Submits every batch of the current context and waits for all of its work.
PTXBIND_CHECKED ptxbind_synchronize(void);

// Streams

/// A stream or a batch. A null queue is the legacy default stream.
typedef struct ptxbind_queue ptxbind_queue;

PTXBIND_CHECKED ptxbind_stream_create(bool non_blocking, ptxbind_queue** stream);

/// A `CUstream` or `cudaStream_t` that another library owns and keeps until this queue is destroyed.
PTXBIND_CHECKED ptxbind_stream_borrow(void* native, ptxbind_queue** stream);

/// A batch submits what it has noted. Like every destroy function, this takes null too.
PTXBIND_API void ptxbind_queue_destroy(ptxbind_queue* queue);

PTXBIND_CHECKED ptxbind_queue_synchronize(ptxbind_queue* queue);
PTXBIND_CHECKED ptxbind_queue_done(ptxbind_queue* queue, bool* done);
PTXBIND_CHECKED ptxbind_queue_native(ptxbind_queue* queue, void** native);

// Events

typedef struct ptxbind_event ptxbind_event;

PTXBIND_CHECKED ptxbind_event_create(bool timing, ptxbind_event** event);
PTXBIND_API void ptxbind_event_destroy(ptxbind_event* event);
PTXBIND_CHECKED ptxbind_event_record(ptxbind_event* event, ptxbind_queue* queue);
PTXBIND_CHECKED ptxbind_event_synchronize(const ptxbind_event* event);
PTXBIND_CHECKED ptxbind_event_done(const ptxbind_event* event, bool* done);
PTXBIND_CHECKED ptxbind_event_milliseconds(const ptxbind_event* start, const ptxbind_event* end,
                                           float* milliseconds);

/// Later work on the queue waits for the event's last record.
PTXBIND_CHECKED ptxbind_queue_wait(ptxbind_queue* queue, const ptxbind_event* event);

// Buffers

/// With a size in bytes, this is the type of an element or an argument.
typedef enum ptxbind_kind {
  PTXBIND_UNTYPED = 0,  ///< elements that suit any pointer parameter
  PTXBIND_BOOL = 1,
  PTXBIND_SIGNED = 2,
  PTXBIND_UNSIGNED = 3,
  PTXBIND_FLOATING = 5,
  PTXBIND_POINTER = 6,
  PTXBIND_RECORD = 7  ///< a struct, union or vector
} ptxbind_kind;

/// Device memory that knows its element type. As a kernel's argument, a null buffer is a null pointer.
typedef struct ptxbind_buffer ptxbind_buffer;

/// `count` elements on the current device: a copy of `values`, or zeros if that is null.
PTXBIND_CHECKED ptxbind_buffer_create(ptxbind_kind kind, size_t element_size, size_t count,
                                      const void* values, ptxbind_buffer** buffer);

/// Part of a buffer. The memory lives until the buffer and all its slices are destroyed.
PTXBIND_CHECKED ptxbind_buffer_slice(const ptxbind_buffer* buffer, size_t offset, size_t count,
                                     ptxbind_buffer** slice);

/// Device memory that another library owns, for launches and batch calls. A `count` other than 0 promises
/// that kernels stay within so many elements.
PTXBIND_CHECKED ptxbind_buffer_borrow(ptxbind_kind kind, size_t element_size, size_t count, void* address,
                                      ptxbind_buffer** buffer);

// The same two for a buffer of structs, which then suits only pointers to that struct. `type` is the name of
// its mirror, such as "kernels_Cell". With any other text, the first wrapper that takes the buffer decides.
PTXBIND_CHECKED ptxbind_buffer_create_named(const char* type, ptxbind_kind kind, size_t element_size,
                                            size_t count, const void* values, ptxbind_buffer** buffer);
PTXBIND_CHECKED ptxbind_buffer_borrow_named(const char* type, ptxbind_kind kind, size_t element_size,
                                            size_t count, void* address, ptxbind_buffer** buffer);

// In C, a size that is written as `sizeof(kernels_Cell)` names the struct.
#define PTXBIND_NAMED(function, kind, size, ...) function(#size, kind, size, __VA_ARGS__)
#define ptxbind_buffer_create(...) PTXBIND_NAMED(ptxbind_buffer_create_named, __VA_ARGS__)
#define ptxbind_buffer_borrow(...) PTXBIND_NAMED(ptxbind_buffer_borrow_named, __VA_ARGS__)

PTXBIND_API void ptxbind_buffer_destroy(ptxbind_buffer* buffer);
PTXBIND_API size_t ptxbind_buffer_count(const ptxbind_buffer* buffer);

/// The device address, for another library or for a pointer in a struct.
PTXBIND_CHECKED ptxbind_buffer_address(const ptxbind_buffer* buffer, void** address);

// These two wait for the streams and batches that use the buffer. `count` must be the buffer's.
PTXBIND_CHECKED ptxbind_buffer_upload(ptxbind_buffer* buffer, const void* values, size_t count);
PTXBIND_CHECKED ptxbind_buffer_download(const ptxbind_buffer* buffer, void* values, size_t count);

// These three take their place in the queue. The host's values are copied before they return.
PTXBIND_CHECKED ptxbind_buffer_upload_on(ptxbind_buffer* buffer, const void* values, size_t count,
                                         ptxbind_queue* queue);
PTXBIND_CHECKED ptxbind_buffer_copy(ptxbind_buffer* to, const ptxbind_buffer* from, ptxbind_queue* queue);
PTXBIND_CHECKED ptxbind_buffer_fill(ptxbind_buffer* buffer, const void* element, ptxbind_queue* queue);

// Batches

/// Flags that turn a batch's rewrites off.
enum {
  PTXBIND_NO_MERGE = 1,
  PTXBIND_NO_FUSE = 2,
  PTXBIND_NO_BAKE = 4,
  PTXBIND_NO_DEPENDENT_LAUNCH = 8,
  PTXBIND_NO_TUNE = 16
};

/// Queues work on the native stream. Anything but 0 makes the submit fail.
typedef int (*ptxbind_callback)(void* native_stream, void* user);

/// A queue that notes its work, and runs it on `stream` when submitted. Null is the legacy default stream.
PTXBIND_CHECKED ptxbind_batch_create(ptxbind_queue* stream, int flags, ptxbind_queue** batch);
PTXBIND_CHECKED ptxbind_batch_submit(ptxbind_queue* batch);

/// Runs the callback when the batch is submitted, after all earlier work and before all later.
PTXBIND_CHECKED ptxbind_batch_call(ptxbind_queue* batch, ptxbind_callback callback, void* user);

/// The same for a callback that only queues work, and touches no buffer but those named. Its work is captured
/// and replayed, so it runs again only now and then: put whatever else it depends on into `key`.
PTXBIND_CHECKED ptxbind_batch_call_captured(ptxbind_queue* batch, const char* key,
                                            const ptxbind_buffer* const* reads, size_t read_count,
                                            ptxbind_buffer* const* writes, size_t write_count,
                                            ptxbind_callback callback, void* user);

/// What was merged, fused or baked, and why not. The text lasts until the batch is asked again or destroyed.
PTXBIND_CHECKED ptxbind_batch_explain(ptxbind_queue* batch, const char** text);

// Launches

typedef enum ptxbind_shape {
  PTXBIND_GRID = 1,  ///< not 0, so that a launch that is only partly initialised is refused
  PTXBIND_LINEAR = 2,
  PTXBIND_OCCUPYING = 3,
  PTXBIND_TILED = 4
} ptxbind_shape;

/// Made by one of the four functions below. Its fields may then be changed.
typedef struct ptxbind_launch {
  ptxbind_queue* queue;
  int64_t extent[3];  ///< blocks for PTXBIND_GRID, and otherwise elements
  int64_t block[3];   ///< a first extent of 0 leaves it to the library
  int64_t cluster[3];
  int64_t shared_bytes;
  ptxbind_shape shape;
  bool cooperative;
} ptxbind_launch;

PTXBIND_API ptxbind_launch ptxbind_linear(int64_t n, ptxbind_queue* queue);
PTXBIND_API ptxbind_launch ptxbind_occupying(int64_t n, ptxbind_queue* queue);
PTXBIND_API ptxbind_launch ptxbind_tiled(int64_t nx, int64_t ny, int64_t nz, ptxbind_queue* queue);
PTXBIND_API ptxbind_launch ptxbind_grid(int64_t grid_x, int64_t grid_y, int64_t grid_z, int64_t block_x,
                                        int64_t block_y, int64_t block_z, ptxbind_queue* queue);

// Modules

/// Generated files define one each, and users check those in, so its layout cannot change.
typedef struct ptxbind_module {
  const char* table;
  size_t table_size;
  void* state;
} ptxbind_module;

/// `value` points to `size` bytes. For PTXBIND_POINTER it is a `ptxbind_buffer*`, and `size` is not used.
typedef struct ptxbind_argument {
  ptxbind_kind kind;
  uint32_t size;
  const void* value;
} ptxbind_argument;

/// The number of a kernel, by its name in the source or in the PTX.
PTXBIND_CHECKED ptxbind_module_find(ptxbind_module* module, const char* name, size_t* kernel);

// What generated wrappers call.
PTXBIND_CHECKED ptxbind_module_launch(ptxbind_module* module, size_t kernel, const ptxbind_launch* launch,
                                      const ptxbind_argument* arguments, size_t count);
PTXBIND_CHECKED ptxbind_buffer_expect(const ptxbind_buffer* buffer, const char* name, size_t size,
                                      const char* parameter);
PTXBIND_CHECKED ptxbind_module_set(ptxbind_module* module, const char* variable, const void* values,
                                   size_t element_size, size_t count);
PTXBIND_CHECKED ptxbind_module_get(ptxbind_module* module, const char* variable, void* values,
                                   size_t element_size, size_t count);

// What generated files call as their code enters and leaves the process. None touches the driver.
PTXBIND_API void ptxbind_module_enter(ptxbind_module* module);
PTXBIND_API void ptxbind_module_leave(ptxbind_module* module);
PTXBIND_API void ptxbind_struct_declare(const char* c_name, const char* name);

/// Forces an image such as `sm_80` for one module, or for all if that is null. An empty name lifts that.
PTXBIND_CHECKED ptxbind_set_target(ptxbind_module* module, const char* target);

/// Compiles and loads every generated module of the program for the current device, on all cores.
PTXBIND_CHECKED ptxbind_preload(bool in_background);

#ifdef __cplusplus
}
#endif

#endif
