// All that generated C files use. Users check those in, so nothing here may change its meaning.
#ifndef PTXBIND_GENERATED_H
#define PTXBIND_GENERATED_H

#include <stdalign.h>

#include <ptxbind/ptxbind.h>

/// Hidden, so that two plug-ins each run their own kernels. Define it as PTXBIND_API to export the wrappers.
#ifndef PTXBIND_WRAPPER
#define PTXBIND_WRAPPER PTXBIND_LOCAL
#endif

#define PTXBIND_WRAPPER_CHECKED PTXBIND_WRAPPER __attribute__((warn_unused_result)) ptxbind_status

// Mirrors need anonymous structs and alignas, which C99 has as extensions, and tables are long.
#define PTXBIND_ALLOW_EXTENSIONS                                                  \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wpedantic\"") \
      _Pragma("GCC diagnostic ignored \"-Woverlength-strings\"") PTXBIND_ALLOW_PACKED_C_VECTORS
#ifdef __clang__
#define PTXBIND_ALLOW_PACKED_C_VECTORS
#else
#define PTXBIND_ALLOW_PACKED_C_VECTORS _Pragma("GCC diagnostic ignored \"-Wpacked-not-aligned\"")
#endif

#ifdef __cplusplus
#define PTXBIND_BEGIN_GENERATED_C PTXBIND_ALLOW_EXTENSIONS extern "C" {
#define PTXBIND_END_GENERATED_C \
  }                             \
  _Pragma("GCC diagnostic pop")
#define PTXBIND_CHECK_LAYOUT(condition) static_assert(condition, "the layout differs from the device's")
#else
#define PTXBIND_BEGIN_GENERATED_C PTXBIND_ALLOW_EXTENSIONS
#define PTXBIND_END_GENERATED_C _Pragma("GCC diagnostic pop")
#define PTXBIND_CHECK_LAYOUT(condition) extern char ptxbind_layout_differs_from_device[(condition) ? 1 : -1]
#endif

#endif
