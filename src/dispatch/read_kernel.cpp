#include "dispatch/read_kernel.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace ptxbind::detail {
namespace {

// A row of blocks does one read, and a thread one word.
// It loads single bytes, since a slice may have any alignment.
constexpr const char* read_kernel_template = R"({header}
.address_size 64
.visible .entry {name}(.param .align 8 .b8 launch[{size}])
{{
  .reg .pred %p;
  .reg .b32 %orders, %row, %block, %width, %thread, %value, %byte;
  .reg .b64 %read, %from, %to, %left, %offset, %word;
  ld.param.u32 %orders, [launch];
  mov.u64 %read, launch;
  mov.u32 %row, %ctaid.y;
  mad.wide.u32 %read, %row, 24, %read;
  ld.param.u64 %from, [%read+8];
  ld.param.u64 %to, [%read+16];
  ld.param.u64 %left, [%read+24];
  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %thread, %block, %width, %thread;
  mul.wide.u32 %offset, %thread, 4;
  add.u64 %from, %from, %offset;
  sub.s64 %left, %left, %offset;
  mad.wide.u32 %to, %thread, 8, %to;
  {wait}
  setp.le.s64 %p, %left, 0;
  @%p bra done;
  ld.global.u8 %value, [%from];
{later_bytes}
  cvt.u64.u32 %word, %value;
  or.b64 %word, %word, 0x100000000;
  setp.eq.u32 %p, %orders, 0;
  @%p bra store;
  membar.sys;
store:
  st.volatile.global.u64 [%to], %word;
done:
  ret;
}}
)";

}  // namespace

std::string read_kernel_text(int sm) {
  std::string later_bytes;
  for (int byte = 1; byte < 4; ++byte) {
    later_bytes += fmt::format(
        "  setp.gt.s64 %p, %left, {0}; mov.u32 %byte, 0; @%p ld.global.u8 %byte, [%from+{0}];\n"
        "  shl.b32 %byte, %byte, {1}; or.b32 %value, %value, %byte;\n",
        byte, 8 * byte);
  }
  const bool waits = read_kernel_waits(sm);
  return fmt::format(
      read_kernel_template,
      fmt::arg("header", waits ? ".version 7.8\n.target sm_90" : ".version 6.0\n.target sm_50"),
      fmt::arg("name", read_kernel_name), fmt::arg("size", sizeof(ReadLaunch)),
      fmt::arg("wait", waits ? "griddepcontrol.wait; griddepcontrol.launch_dependents;" : ""),
      fmt::arg("later_bytes", later_bytes));
}

cuda::KernelNode ReadLaunch::node(cuda::Function function, void*& argument) {
  static_assert(sizeof(ReadLaunch) == 8 + 24 * most_reads, "the kernel's text has these offsets");
  const auto words = static_cast<unsigned>(polled_words(std::ranges::max(reads_, {}, &Read::bytes).bytes));
  const unsigned threads = std::min(words, 256U);
  argument = this;
  return {function, {(words + threads - 1) / threads, count_, 1}, {threads, 1, 1}, 0, &argument, nullptr};
}

}  // namespace ptxbind::detail
