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

/// Holds any integer of 64 bits and any `double` exactly, so a wrapper sees an argument before C changes it.
#if __LDBL_MANT_DIG__ >= 113
typedef long double ptxbind_number;
#else
__extension__ typedef __float128 ptxbind_number;
#endif

typedef union ptxbind_number_bits {
  int64_t signed_integer;
  uint64_t unsigned_integer;
  double floating;
} ptxbind_number_bits;

// Programs compile this header with their own warnings.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wfloat-equal"
#pragma GCC diagnostic ignored "-Wconversion"
#ifdef __cplusplus
#pragma GCC diagnostic ignored "-Wold-style-cast"
#endif

/// Reads a whole number from 0 up to 2^48 out of its IEEE binary128 form, where arithmetic is a slow call.
static inline bool ptxbind_is_small_count(ptxbind_number number, uint64_t* count) {
  uint64_t words[2];
  uint64_t exponent;
  __builtin_memcpy(words, &number, sizeof words);
  exponent = (words[1] >> 48) - 16383;  // The sign makes it too large.
  *count = 0;
  if (words[0] != 0 || exponent >= 48) return (words[0] | words[1]) == 0;
  *count = (words[1] << 16 >> 16 | (uint64_t)1 << 48) >> (48 - exponent);
  return words[1] << (16 + exponent) == 0;
}

/// A number that is not whole stays a `double`, which an integer parameter refuses.
static inline ptxbind_argument ptxbind_integer_argument(ptxbind_number number, ptxbind_number_bits* bits) {
  ptxbind_argument argument = {PTXBIND_SIGNED, sizeof *bits, bits};
  if (ptxbind_is_small_count(number, &bits->unsigned_integer)) return argument;
  if (number >= INT64_MIN && number <= INT64_MAX) {
    bits->signed_integer = (int64_t)number;
    if (bits->signed_integer == number) return argument;
  } else if (number > 0 && number <= UINT64_MAX) {
    bits->unsigned_integer = (uint64_t)number;
    argument.kind = PTXBIND_UNSIGNED;
    return argument;
  }
  bits->floating = (double)number;
  argument.kind = PTXBIND_FLOATING;
  return argument;
}

#pragma GCC diagnostic pop

// Mirrors need anonymous structs and alignas, which C99 has as extensions, and tables are long.
#define PTXBIND_ALLOW_EXTENSIONS                                                  \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wpedantic\"") \
      _Pragma("GCC diagnostic ignored \"-Woverlength-strings\"") PTXBIND_ALLOW_PACKED_C_VECTORS
#ifdef __clang__
#define PTXBIND_ALLOW_PACKED_C_VECTORS
#else
#define PTXBIND_ALLOW_PACKED_C_VECTORS _Pragma("GCC diagnostic ignored \"-Wpacked-not-aligned\"")
#endif

// The kind of a member. gcc and clang number the classes of types alike.
#define PTXBIND_IS_INTEGER(member) (__builtin_classify_type(member) < 5)
#define PTXBIND_IS_SIGNED(member) (PTXBIND_IS_INTEGER(member) && (__typeof__(member))-1 < 1)
#define PTXBIND_IS_UNSIGNED(member) (PTXBIND_IS_INTEGER(member) && (__typeof__(member))-1 > 0)
#define PTXBIND_IS_POINTER(member) (__builtin_classify_type(member) == 5)
#define PTXBIND_IS_FLOATING(member) (__builtin_classify_type(member) == 8)
#define PTXBIND_IS_RECORD(member) (__builtin_classify_type(member) >= 9)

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
