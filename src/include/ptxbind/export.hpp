#pragma once

/// Marks what libptxbind exports.
#define PTXBIND_API __attribute__((visibility("default")))

/// Marks generated code, so that two plug-ins with kernels of one name each run their own.
#define PTXBIND_LOCAL __attribute__((visibility("hidden")))
