// NVRTC has no C library. These stand in for the headers that kernels commonly include.
#pragma once

namespace ptxbind::generator::nvrtc_headers {

/// The same types as in glibc, so that names mangle as they do under nvcc.
inline constexpr const char* integers = R"(
#ifndef PTXBIND_INTEGERS
#define PTXBIND_INTEGERS
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long uint64_t;
typedef long intptr_t;
typedef unsigned long uintptr_t;
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::intptr_t; using ::ptrdiff_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t; using ::size_t;
}
#define INT8_MIN (-128)
#define INT8_MAX 127
#define INT16_MIN (-32768)
#define INT16_MAX 32767
#define INT32_MIN (-2147483647 - 1)
#define INT32_MAX 2147483647
#define INT64_MIN (-9223372036854775807L - 1)
#define INT64_MAX 9223372036854775807L
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615UL
#define SIZE_MAX UINT64_MAX
#endif
)";

/// What nvcc's own first include brings to every file.
inline constexpr const char* constants = R"(
#define CHAR_BIT 8
#define INT_MIN (-2147483647 - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define INFINITY (__int_as_float(0x7f800000))
#define NAN (__int_as_float(0x7fc00000))
#define M_E 2.7182818284590452354
#define M_LN2 0.69314718055994530942
#define M_LOG2E 1.4426950408889634074
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
)";

inline constexpr const char* float_limits = R"(
#define FLT_MIN 1.17549435082228750797e-38F
#define FLT_MAX 3.40282346638528859812e+38F
#define FLT_EPSILON 1.1920928955078125e-7F
#define DBL_MIN 2.22507385850720138309e-308
#define DBL_MAX 1.79769313486231570815e+308
#define DBL_EPSILON 2.22044604925031308085e-16
)";

inline constexpr const char* first = "ptxbind_constants.h";

struct Header {
  const char* name;
  const char* text;
};

/// The empty ones declare what NVRTC has built in.
inline constexpr Header all[] = {{first, constants},
                                 {"stdint.h", integers},
                                 {"cstdint", integers},
                                 {"cstddef", integers},
                                 {"float.h", float_limits},
                                 {"cfloat", float_limits},
                                 {"stddef.h", ""},
                                 {"limits.h", ""},
                                 {"climits", ""},
                                 {"math.h", ""},
                                 {"cmath", ""},
                                 {"stdio.h", ""},
                                 {"cstdio", ""},
                                 {"stdlib.h", ""},
                                 {"cstdlib", ""},
                                 {"string.h", ""},
                                 {"assert.h", ""},
                                 {"cassert", ""},
                                 {"stdbool.h", ""}};

}  // namespace ptxbind::generator::nvrtc_headers
