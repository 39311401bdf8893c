#pragma once

#include <string>

#include "raw_driver.hpp"

namespace ptxbind::test {

/// `append(int* number, int digit)` adds a decimal digit, so that the number records the order of launches.
inline std::string sample_kernels() {
  return ptx_with(R"(
    .visible .entry append(.param .u64 number, .param .u32 digit) {
      .reg .b64 %rd; .reg .b32 %r<2>;
      ld.param.u64 %rd, [number];
      ld.param.u32 %r0, [digit];
      ld.global.u32 %r1, [%rd];
      mad.lo.u32 %r1, %r1, 10, %r0;
      st.global.u32 [%rd], %r1;
    }
    .visible .entry idle() { ret; }
    .visible .entry at_most_64() .maxntid 64, 1, 1 { ret; }
    .visible .entry exactly_64() .reqntid 64, 1, 1 { ret; })");
}

/// A kernel `k` with this body, which finds its one argument in `%rd` and the thread's index in `%r`.
inline std::string kernel_with(const std::string& body, const std::string& declarations = {}) {
  return ptx_with(declarations + R"(
    .visible .entry k(.param .u64 argument) {
      .reg .b64 %rd; .reg .b32 %r; .reg .pred %p;
      ld.param.u64 %rd, [argument];
      mov.u32 %r, %tid.x;
      )" + body + "\n}\n");
}

}  // namespace ptxbind::test
