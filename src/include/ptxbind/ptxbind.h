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

/// What every function that can fail returns. ptxbind_last_error() then has the cause.
typedef enum ptxbind_status {
  PTXBIND_OK = 0,
  PTXBIND_REFUSED = 1,        ///< by the library itself: a wrong argument, size or name
  PTXBIND_OUT_OF_MEMORY = 2,  ///< on the device or the host
  PTXBIND_DRIVER_ERROR = 3,   ///< a driver call failed, no image suits the device, or a kernel faulted
  PTXBIND_UNAVAILABLE = 4     ///< there is no working driver with a device
} ptxbind_status;

/// Begins the declaration of a function whose status must not be ignored.
#define PTXBIND_CHECKED PTXBIND_API __attribute__((warn_unused_result)) ptxbind_status

/// The cause of this thread's latest failure. The text lasts until its next one.
PTXBIND_API const char* ptxbind_last_error(void);

/// The driver's `CUresult` for that failure, or 0.
PTXBIND_API int ptxbind_last_driver_status(void);

/// For a callback that is about to fail: the cause, which the error of its submit then gives.
PTXBIND_API void ptxbind_set_error(const char* cause);

// Devices

/// One GPU.
typedef struct ptxbind_device_info {
  char name[256];           ///< as the driver gives it
  int capability;           ///< 10 * major + minor
  int multiprocessors;      ///< how many it has
  size_t memory_bytes;      ///< in all, whether free or not
  size_t max_shared_bytes;  ///< static and dynamic together, for one block
} ptxbind_device_info;

/// Whether there is a working driver with a device.
PTXBIND_API bool ptxbind_available(void);

/// How many GPUs there are.
PTXBIND_CHECKED ptxbind_device_count(int* count);

/// Describes the GPU with that number, from 0.
PTXBIND_CHECKED ptxbind_device_describe(int ordinal, ptxbind_device_info* info);

/// The device of the thread's current context.
PTXBIND_CHECKED ptxbind_device_current(int* ordinal);

/// Makes the device's primary context current on this thread, as `cudaSetDevice` does.
PTXBIND_CHECKED ptxbind_device_make_current(int ordinal);

/// Submits every batch of the current context and waits for all of its work.
PTXBIND_CHECKED ptxbind_synchronize(void);

/// Limits the threads that compile in the background.
PTXBIND_CHECKED ptxbind_set_background_threads(int count);

// Profiles

/// The totals of one kernel.
typedef struct ptxbind_kernel_time {
  const char* name;       ///< the kernel's; it lasts for the visit
  size_t launches;        ///< whether timed or not
  size_t timed_launches;  ///< those seen to have finished
  double milliseconds;    ///< on the GPU, for those
} ptxbind_kernel_time;

/// Visits each kernel's times so far, the slowest first.
/// There are none without PTXBIND_PROFILE or PTXBIND_SYNC.
PTXBIND_CHECKED ptxbind_kernel_times(void (*visit)(const ptxbind_kernel_time* time, void* user), void* user);

/// For a program that ends without C's exit handlers, as Go's do. With PTXBIND_PROFILE or PTXBIND_SYNC, it
/// starts a process that prints the table once this one has ended. Otherwise it does nothing.
PTXBIND_CHECKED ptxbind_report_after_exit(void);

// Streams

/// A stream or a batch. A null queue is the legacy default stream.
typedef struct ptxbind_queue ptxbind_queue;

/// A new stream on the current device. A non-blocking one is not ordered with the default stream.
PTXBIND_CHECKED ptxbind_stream_create(bool non_blocking, ptxbind_queue** stream);

/// A `CUstream` or `cudaStream_t` that another library owns and keeps until this queue is destroyed.
PTXBIND_CHECKED ptxbind_stream_borrow(void* native, ptxbind_queue** stream);

/// A batch submits what it has noted. Like every destroy function, this takes null too.
PTXBIND_API void ptxbind_queue_destroy(ptxbind_queue* queue);

/// Waits for the work queued so far, noted work included.
PTXBIND_CHECKED ptxbind_queue_synchronize(ptxbind_queue* queue);

/// Whether that work has ended. It submits noted work, but does not wait.
PTXBIND_CHECKED ptxbind_queue_done(ptxbind_queue* queue, bool* done);

/// The `CUstream`, for another library.
PTXBIND_CHECKED ptxbind_queue_native(ptxbind_queue* queue, void** native);

// Events

/// A point in a stream.
typedef struct ptxbind_event ptxbind_event;

/// A new event on the current device. Only one with `timing` can measure time.
PTXBIND_CHECKED ptxbind_event_create(bool timing, ptxbind_event** event);

/// The work before it goes on.
PTXBIND_API void ptxbind_event_destroy(ptxbind_event* event);

/// Marks the end of the work queued so far, noted work included.
PTXBIND_CHECKED ptxbind_event_record(ptxbind_event* event, ptxbind_queue* queue);

/// Waits for the work before its last record.
PTXBIND_CHECKED ptxbind_event_synchronize(const ptxbind_event* event);

/// Whether that work has ended.
PTXBIND_CHECKED ptxbind_event_done(const ptxbind_event* event, bool* done);

/// Waits for both events, and gives the GPU's time between them.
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

/// Where a buffer lies. The host can reach pinned and managed memory in place.
typedef enum ptxbind_memory {
  PTXBIND_DEVICE_MEMORY = 0,
  PTXBIND_PINNED_MEMORY = 1,
  PTXBIND_MANAGED_MEMORY = 2
} ptxbind_memory;

/// The same in any kind of memory. `type` is null, or as for ptxbind_buffer_create_named().
PTXBIND_CHECKED ptxbind_buffer_create_in(ptxbind_memory place, const char* type, ptxbind_kind kind,
                                         size_t element_size, size_t count, const void* values,
                                         ptxbind_buffer** buffer);

/// The elements of a pinned or managed buffer in place, after a wait for its users.
PTXBIND_CHECKED ptxbind_buffer_host_address(const ptxbind_buffer* buffer, void** address);

/// Part of a buffer. The memory lives until the buffer and all its slices are destroyed.
PTXBIND_CHECKED ptxbind_buffer_slice(const ptxbind_buffer* buffer, size_t offset, size_t count,
                                     ptxbind_buffer** slice);

/// Device memory that another library owns, for launches and batch calls. A `count` other than 0 promises
/// that kernels stay within so many elements.
PTXBIND_CHECKED ptxbind_buffer_borrow(ptxbind_kind kind, size_t element_size, size_t count, void* address,
                                      ptxbind_buffer** buffer);

/// @{
/// Creates or borrows a buffer of structs, which then suits only pointers to that struct. `type` is
/// the name of its mirror, such as "kernels_Cell".
/// With any other text, the first launch that takes the buffer decides.
PTXBIND_CHECKED ptxbind_buffer_create_named(const char* type, ptxbind_kind kind, size_t element_size,
                                            size_t count, const void* values, ptxbind_buffer** buffer);
PTXBIND_CHECKED ptxbind_buffer_borrow_named(const char* type, ptxbind_kind kind, size_t element_size,
                                            size_t count, void* address, ptxbind_buffer** buffer);
/// @}

/// @{
/// In C, a size that is written as `sizeof(kernels_Cell)` names the struct.
#define PTXBIND_NAMED(function, kind, size, ...) function(#size, kind, size, __VA_ARGS__)
#define ptxbind_buffer_create(...) PTXBIND_NAMED(ptxbind_buffer_create_named, __VA_ARGS__)
#define ptxbind_buffer_borrow(...) PTXBIND_NAMED(ptxbind_buffer_borrow_named, __VA_ARGS__)
/// @}

/// The memory is not used again before the work that uses it has ended.
PTXBIND_API void ptxbind_buffer_destroy(ptxbind_buffer* buffer);

/// Its elements; 0 for null and for what ptxbind_address() gives.
PTXBIND_API size_t ptxbind_buffer_count(const ptxbind_buffer* buffer);

/// The device address, for another library or for a pointer in a struct.
PTXBIND_CHECKED ptxbind_buffer_address(const ptxbind_buffer* buffer, void** address);

/// @{
/// Each waits for the streams and batches that use the buffer. `count` must be the buffer's.
PTXBIND_CHECKED ptxbind_buffer_upload(ptxbind_buffer* buffer, const void* values, size_t count);
PTXBIND_CHECKED ptxbind_buffer_download(const ptxbind_buffer* buffer, void* values, size_t count);
/// @}

/// @{
/// Each takes its place in the queue. The host's values are copied before it returns.
PTXBIND_CHECKED ptxbind_buffer_upload_on(ptxbind_buffer* buffer, const void* values, size_t count,
                                         ptxbind_queue* queue);
PTXBIND_CHECKED ptxbind_buffer_copy(ptxbind_buffer* to, const ptxbind_buffer* from, ptxbind_queue* queue);
PTXBIND_CHECKED ptxbind_buffer_fill(ptxbind_buffer* buffer, const void* element, ptxbind_queue* queue);
/// @}

// A program's own memory, by its addresses. Each may point anywhere into an allocation.

/// What a kernel's pointer parameter or a call's list of buffers takes for such an address. It suits any
/// element type and may reach all of the allocation that holds the byte at `address`. It costs nothing to
/// make, and need not be destroyed.
PTXBIND_API ptxbind_buffer* ptxbind_address(const void* address);

/// @{
/// Each takes its place in the queue. The host's values are copied before it returns.
PTXBIND_CHECKED ptxbind_fill(void* to, const void* element, size_t element_size, size_t count,
                             ptxbind_queue* queue);
PTXBIND_CHECKED ptxbind_copy(void* to, const void* from, size_t bytes, ptxbind_queue* queue);
PTXBIND_CHECKED ptxbind_upload(void* to, const void* values, size_t bytes, ptxbind_queue* queue);
/// @}

/// Reads in its place in the queue, and waits for that.
PTXBIND_CHECKED ptxbind_download(void* values, const void* from, size_t bytes, ptxbind_queue* queue);

// Reads that are collected later

/// A read that has its place in a queue.
typedef struct ptxbind_read ptxbind_read;

/// Reads a whole buffer after the work queued so far, without waiting for it.
PTXBIND_CHECKED ptxbind_buffer_read(const ptxbind_buffer* buffer, ptxbind_queue* queue, ptxbind_read** read);

/// The same for bytes at an address.
PTXBIND_CHECKED ptxbind_address_read(const void* from, size_t bytes, ptxbind_queue* queue,
                                     ptxbind_read** read);

/// Waits for the read and copies it out. `bytes` must be its size.
PTXBIND_CHECKED ptxbind_read_collect(ptxbind_read* read, void* values, size_t bytes);

/// It need not have been collected.
PTXBIND_API void ptxbind_read_destroy(ptxbind_read* read);

// Textures

/// What lies outside a texture. Wrapping and mirroring need normalized coordinates.
typedef enum ptxbind_edge {
  PTXBIND_CLAMP = 0,
  PTXBIND_WRAP = 1,
  PTXBIND_MIRROR = 2,
  PTXBIND_BORDER = 3
} ptxbind_edge;

/// All zeros give a texture of single elements for `tex1Dfetch`.
typedef struct ptxbind_texture_options {
  size_t width;                 ///< texels in a row, for `tex2D`
  size_t height;                ///< the rows share the buffer equally
  size_t channels;              ///< elements in a texel: 1, 2 or 4
  ptxbind_edge edge;            ///< on both axes
  bool interpolate;             ///< linearly, between neighbouring texels
  bool normalized_coordinates;  ///< from 0 to 1, in place of texel numbers
  bool normalized_values;       ///< read 8- and 16-bit integers as floats within [-1, 1]
} ptxbind_texture_options;

/// It keeps its buffer's memory alive.
typedef struct ptxbind_texture ptxbind_texture;

/// `options` may be null.
PTXBIND_CHECKED ptxbind_texture_create(const ptxbind_buffer* buffer, const ptxbind_texture_options* options,
                                       ptxbind_texture** texture);

/// Lets go of its buffer's memory too.
PTXBIND_API void ptxbind_texture_destroy(ptxbind_texture* texture);

/// What a `cudaTextureObject_t` parameter takes.
PTXBIND_API uint64_t ptxbind_texture_handle(const ptxbind_texture* texture);

// Batches

/// Flags for ptxbind_batch_create(). All but PTXBIND_EXCLUSIVE turn an optimisation off.
enum {
  PTXBIND_NO_MERGE = 1,
  PTXBIND_NO_FUSE = 2,
  PTXBIND_NO_BAKE = 4,
  PTXBIND_NO_DEPENDENT_LAUNCH = 8,
  PTXBIND_NO_TUNE = 16,
  PTXBIND_NO_EARLY_START = 32,
  PTXBIND_EXCLUSIVE = 64,  ///< all other GPU work goes through the batch while one of its scopes is open
  PTXBIND_NO_GROUP_STEPS = 128
};

/// Queues work on the native stream. Anything but 0 makes the submit fail.
typedef int (*ptxbind_callback)(void* native_stream, void* user);

/// A queue that notes its work, and runs it on `stream` when submitted. Null is the legacy default stream.
PTXBIND_CHECKED ptxbind_batch_create(ptxbind_queue* stream, int flags, ptxbind_queue** batch);

/// Asynchronous, as if everything noted had been launched on the stream in that order.
PTXBIND_CHECKED ptxbind_batch_submit(ptxbind_queue* batch);

/// Runs the callback when the batch is submitted, after all earlier work and before all later.
PTXBIND_CHECKED ptxbind_batch_call(ptxbind_queue* batch, ptxbind_callback callback, void* user);

/// The same for a callback that only queues work, and touches no buffer but those named. Its work is captured
/// and replayed, so it runs again only now and then: put whatever else it depends on into `key`.
PTXBIND_CHECKED ptxbind_batch_call_captured(ptxbind_queue* batch, const char* key,
                                            const ptxbind_buffer* const* reads, size_t read_count,
                                            ptxbind_buffer* const* writes, size_t write_count,
                                            ptxbind_callback callback, void* user);

/// Another library's work, with every option. Set the members that are not needed to zero.
typedef struct ptxbind_call {
  ptxbind_callback callback;           ///< queues the work
  void* user;                          ///< is passed to `callback` and `release`
  void (*release)(void* user);         ///< runs once, when `user` is no longer needed, also after a failure
  const char* key;                     ///< with one, the work is captured and touches only the buffers below
  const ptxbind_buffer* const* reads;  ///< the buffers that it only reads
  size_t read_count;                   ///< the length of `reads`
  ptxbind_buffer* const* writes;       ///< the buffers that it may write
  size_t write_count;                  ///< the length of `writes`
  /// Unless this is null, the call may run beside others. It names all else that it shares with them, such as
  /// a plan or a workspace: calls with a name in common keep their order.
  const char* const* state;
  size_t state_count;  ///< the length of `state`
} ptxbind_call;

/// On a batch, this is one of the two calls above, but the callback may run at any time up to the submit, so
/// that the step can start early. On a stream it runs at once, with the stream's context current.
PTXBIND_CHECKED ptxbind_queue_call(ptxbind_queue* queue, const ptxbind_call* call);

/// Submits, and drops all that was learnt of a key. Call it before destroying what the key's calls use.
PTXBIND_CHECKED ptxbind_batch_forget(ptxbind_queue* batch, const char* key);

/// Sends this thread's work with a null queue to a batch, until the scope is ended on the same thread.
typedef struct ptxbind_scope ptxbind_scope;

/// Opens a scope on this thread.
PTXBIND_CHECKED ptxbind_scope_begin(ptxbind_queue* batch, ptxbind_scope** scope);

/// Submits the batch. A failure is kept for the thread's next wait.
PTXBIND_API void ptxbind_scope_end(ptxbind_scope* scope);

/// The members of ptxbind::BatchCounts.
typedef struct ptxbind_counts {
  /// @{
  /// As in ptxbind::BatchCounts.
  size_t submits;
  size_t plain_runs;
  size_t new_plans;
  size_t replays;
  size_t rewritten_replays;
  size_t fallbacks;
  size_t launches_noted;
  size_t launches_run;
  size_t bypasses;
  size_t early_starts;
  /// @}
} ptxbind_counts;

/// How many submits, replays and launches there have been.
PTXBIND_CHECKED ptxbind_batch_counts(ptxbind_queue* batch, ptxbind_counts* counts);

/// Waits for rewritten kernels that are being compiled. Only benchmarks and tests need it.
PTXBIND_CHECKED ptxbind_batch_wait_for_compiler(ptxbind_queue* batch);

/// What was merged, fused or baked, and why not. The text lasts until the batch is asked again or destroyed.
PTXBIND_CHECKED ptxbind_batch_explain(ptxbind_queue* batch, const char** text);

/// The plans of the latest submit, for `dot`. The text lasts as that of ptxbind_batch_explain() does.
PTXBIND_CHECKED ptxbind_batch_graphviz(ptxbind_queue* batch, const char** text);

// Launches

/// Which of the four functions below made a launch.
typedef enum ptxbind_shape {
  PTXBIND_GRID = 1,  ///< not 0, so that a launch that is only partly initialised is refused
  PTXBIND_LINEAR = 2,
  PTXBIND_OCCUPYING = 3,
  PTXBIND_TILED = 4
} ptxbind_shape;

/// Made by one of the four functions below. Its fields may then be changed.
typedef struct ptxbind_launch {
  ptxbind_queue* queue;  ///< where it goes
  int64_t extent[3];     ///< blocks for PTXBIND_GRID, and otherwise elements
  int64_t block[3];      ///< {0, 1, 1} leaves it to the library
  int64_t cluster[3];    ///< blocks in a cluster; compute capability 9.0 and later
  int64_t shared_bytes;  ///< dynamic shared memory
  ptxbind_shape shape;   ///< how to read `extent`
  bool cooperative;      ///< all blocks are resident at once, so the grid can synchronise
} ptxbind_launch;

/// One thread an element along x, in blocks of 256 unless the kernel's own bounds need another size.
PTXBIND_HOT_CALL PTXBIND_API ptxbind_launch ptxbind_linear(int64_t n, ptxbind_queue* queue);

/// The same in blocks of the size that gives the kernel its highest occupancy.
PTXBIND_API ptxbind_launch ptxbind_occupying(int64_t n, ptxbind_queue* queue);

/// One thread an element on all three axes.
PTXBIND_API ptxbind_launch ptxbind_tiled(int64_t nx, int64_t ny, int64_t nz, ptxbind_queue* queue);

/// Exactly this grid and block.
PTXBIND_API ptxbind_launch ptxbind_grid(int64_t grid_x, int64_t grid_y, int64_t grid_z, int64_t block_x,
                                        int64_t block_y, int64_t block_z, ptxbind_queue* queue);

// Modules

/// Generated files define one each, and users check those in, so its layout cannot change.
typedef struct ptxbind_module {
  const char* table;  ///< its images and signatures
  size_t table_size;  ///< in bytes
  void* state;        ///< the library's; null at first
} ptxbind_module;

/// `value` points to `size` bytes. For PTXBIND_POINTER it is a `ptxbind_buffer*`, and `size` is not used.
typedef struct ptxbind_argument {
  ptxbind_kind kind;  ///< of the value
  uint32_t size;      ///< of the value, in bytes
  const void* value;  ///< is read before the launch returns
} ptxbind_argument;

/// The number of a kernel, by its name in the source or in the PTX.
PTXBIND_CHECKED ptxbind_module_find(ptxbind_module* module, const char* name, size_t* kernel);

/// A module from PTX text. Only such a module may be destroyed.
PTXBIND_CHECKED ptxbind_module_from_ptx(const char* text, ptxbind_module** module);

/// Only for a module from ptxbind_module_from_ptx().
PTXBIND_API void ptxbind_module_destroy(ptxbind_module* module);

/// What a kernel needs and allows on the current device.
typedef struct ptxbind_resources {
  int max_block_threads;       ///< the largest block that it can run in
  int registers;               ///< for each thread
  size_t static_shared_bytes;  ///< for each block
  size_t local_bytes;          ///< for each thread
} ptxbind_resources;

/// Loads the kernel, and gives its registers, memory and largest block.
PTXBIND_CHECKED ptxbind_kernel_resources(ptxbind_module* module, size_t kernel, ptxbind_resources* resources);

/// The block size that keeps most of the kernel's threads resident.
PTXBIND_CHECKED ptxbind_kernel_best_block_size(ptxbind_module* module, size_t kernel, size_t shared_bytes,
                                               int* threads);

/// How many such blocks the whole device holds at once: the limit of a cooperative launch.
PTXBIND_CHECKED ptxbind_kernel_resident_blocks(ptxbind_module* module, size_t kernel, size_t block_threads,
                                               size_t shared_bytes, int* blocks);

/// A kernel with some integers or null pointers compiled in. A launch with other values runs the original.
typedef struct ptxbind_baked ptxbind_baked;

/// Gives each of `count` parameters, by its name, a value.
PTXBIND_CHECKED ptxbind_baked_create(ptxbind_module* module, size_t kernel, const char* const* parameters,
                                     const ptxbind_argument* values, size_t count, ptxbind_baked** baked);

/// The original kernel is not affected.
PTXBIND_API void ptxbind_baked_destroy(ptxbind_baked* baked);

/// Why every launch runs the original; empty if baking was safe.
PTXBIND_API const char* ptxbind_baked_refusal(const ptxbind_baked* baked);

/// It takes all of the kernel's arguments.
PTXBIND_CHECKED ptxbind_baked_launch(const ptxbind_baked* baked, const ptxbind_launch* launch,
                                     const ptxbind_argument* arguments, size_t count);

/// Launches a kernel by its number, and checks the arguments.
/// Generated wrappers call this and the next two.
PTXBIND_HOT_CALL PTXBIND_CHECKED ptxbind_module_launch(ptxbind_module* module, size_t kernel,
                                                       const ptxbind_launch* launch,
                                                       const ptxbind_argument* arguments, size_t count);

/// Sets a variable, after a wait for all work in the context.
PTXBIND_CHECKED ptxbind_module_set(ptxbind_module* module, const char* variable, const void* values,
                                   size_t element_size, size_t count);

/// Reads a variable, after such a wait.
PTXBIND_CHECKED ptxbind_module_get(ptxbind_module* module, const char* variable, void* values,
                                   size_t element_size, size_t count);

/// Sets a variable in its place in the queue, without a wait. Only the queue's own work is ordered with that.
PTXBIND_CHECKED ptxbind_module_set_on(ptxbind_module* module, const char* variable, const void* values,
                                      size_t bytes, ptxbind_queue* queue);

/// @{
/// What generated files call as their code enters and leaves the process. None touches the driver.
PTXBIND_API void ptxbind_module_enter(ptxbind_module* module);
PTXBIND_API void ptxbind_module_leave(ptxbind_module* module);
PTXBIND_API void ptxbind_struct_declare(const char* c_name, const char* name);
/// @}

/// Forces an image such as `sm_80` for one module, or for all if that is null. An empty name lifts that.
PTXBIND_CHECKED ptxbind_set_target(ptxbind_module* module, const char* target);

/// Compiles and loads every generated module of the program for the current device, on all cores.
PTXBIND_CHECKED ptxbind_preload(bool in_background);

#ifdef __cplusplus
}
#endif

#endif
