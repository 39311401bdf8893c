#pragma once

/// Marks what libptxbind exports.
#define PTXBIND_API __attribute__((visibility("default")))

/// Marks generated code, so that two plug-ins with kernels of one name each run their own.
#define PTXBIND_LOCAL __attribute__((visibility("hidden")))

/// Marks the call that every launch makes. The driver has just emptied the caches, so each jump saved counts.
#if __has_attribute(noplt)
#define PTXBIND_HOT_CALL __attribute__((noplt))
#else
#define PTXBIND_HOT_CALL
#endif
