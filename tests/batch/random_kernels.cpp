#include "random_kernels.hpp"

#include <string>

#include <fmt/core.h>

#include "image/table_format.hpp"

namespace ptxbind::test {
namespace {

constexpr const char* plain_index = R"(
  mad.lo.s32 %i, %bx, %nx, %tx;)";

constexpr const char* full_index = R"(
  mad.lo.s32 %t1, %bz, %gy, %by;
  mad.lo.s32 %t2, %t1, %gx, %bx;
  mad.lo.s32 %i, %t2, %nx, %tx;)";

constexpr const char* frame = R"(
.visible .entry k{number}({pointers}, .param .u32 n, .param .u32 k, .param .f32 s) {{
  .reg .pred %past, %flag, %null, %skip;
  .reg .b32 %tx, %nx, %bx, %by, %bz, %gx, %gy, %gz, %i, %n, %k, %t<8>;
  .reg .f32 %s, %x, %y, %z, %v<8>;
  .reg .b64 %p<3>, %g<3>, %out, %a, %b, %offset, %wide, %table, %cell;
  {declarations}
  {load_pointers}
  ld.param.u32 %n, [n]; ld.param.u32 %k, [k]; ld.param.f32 %s, [s];
  mov.u32 %tx, %tid.x; mov.u32 %nx, %ntid.x;
  mov.u32 %bx, %ctaid.x; mov.u32 %by, %ctaid.y; mov.u32 %bz, %ctaid.z;
  mov.u32 %gx, %nctaid.x; mov.u32 %gy, %nctaid.y; mov.u32 %gz, %nctaid.z;
  {index}
  cvta.to.global.u64 %g0, %p0; cvta.to.global.u64 %g1, %p1; cvta.to.global.u64 %g2, %p2;
again:
  mul.wide.s32 %offset, %i, 4;
  add.s64 %out, %g0, %offset; add.s64 %a, %g1, %offset; add.s64 %b, %g2, %offset;
  setp.ge.s32 %past, %i, %n;
  {body}
done:
  ret;
}})";

class Writer {
 public:
  explicit Writer(std::mt19937& random) : random_(random) {}

  std::string kernel(std::size_t number, KernelKind kind, bool uses_y_and_z) {
    const bool in_struct = kind == KernelKind::in_struct;
    std::string loads =
        in_struct ? "ld.param.u64 %p0, [all]; ld.param.u64 %p1, [all+8]; ld.param.u64 %p2, [all+16];"
                  : "ld.param.u64 %p1, [a]; ld.param.u64 %p2, [b];";
    if (kind == KernelKind::loads_pointer) {
      loads += "ld.param.u64 %table, [out]; ld.u64 %p0, [%table];";
    } else if (!in_struct) {
      loads += "ld.param.u64 %p0, [out];";
    }
    return fmt::format(
        frame, fmt::arg("number", number),
        fmt::arg("pointers",
                 in_struct ? ".param .align 8 .b8 all[24]" : ".param .u64 out, .param .u64 a, .param .u64 b"),
        fmt::arg("declarations", kind == KernelKind::shared ? ".shared .align 4 .b8 tile[1024];" : ""),
        fmt::arg("load_pointers", loads), fmt::arg("index", uses_y_and_z ? full_index : plain_index),
        fmt::arg("body", body(kind)));
  }

 private:
  bool chance(unsigned in) { return random_() % in == 0; }

  /// Half of the loads claim that nothing writes their memory, as nvcc's do under `__restrict__`.
  std::string load(const char* value, const char* address) {
    return fmt::format("ld.global{}.f32 {}, [{}];\n", chance(2) ? ".nc" : "", value, address);
  }

  /// %z from %x, %y, %s and %k. Bare products and sums are what an assembler may contract once they meet.
  std::string arithmetic() {
    constexpr const char* choices[] = {
        "mul.f32 %z, %x, %s;",
        "mul.f32 %z, %x, %y;",
        "add.f32 %z, %x, %y;",
        "sub.f32 %z, %x, %s;",
        "fma.rn.f32 %z, %x, %s, %y;",
        "mul.f32 %v0, %y, %s; fma.rn.f32 %z, %x, %s, %v0;",
        "mul.f32 %v0, %x, %s; add.f32 %z, %v0, %y;",
        "mul.f32 %v0, %x, %s; setp.eq.s32 %flag, %k, 1; selp.f32 %v1, %x, %v0, %flag; add.f32 %z, %v1, %y;",
        "rem.s32 %t3, %i, %k; cvt.rn.f32.s32 %v0, %t3; fma.rn.f32 %z, %v0, %s, %x;",
        "cvt.rn.f32.s32 %v0, %k; lg2.approx.f32 %v1, %v0; fma.rn.f32 %z, %v1, %s, %x;",
        "cvt.rn.f32.s32 %v0, %n; rsqrt.approx.ftz.f32 %v1, %v0; fma.rn.f32 %z, %v1, 0f41200000, %x;",
        "cvt.rn.f32.s32 %v0, %n; rcp.approx.ftz.f32 %v1, %v0; fma.rn.f32 %z, %v1, 0f42C80000, %x;",
        "max.f32 %v0, %x, %y; neg.f32 %z, %v0;",
    };
    constexpr std::size_t lone_products_and_sums = 4;
    return choices[random_() % (chance(3) ? lone_products_and_sums : std::size(choices))];
  }

  std::string elementwise() {
    std::string text = load("%x", "%a");
    if (chance(5)) text += "setp.lt.f32 %skip, %x, 0f00000000; @%skip bra done;\n";
    if (chance(3)) {
      text += "ld.global.f32 %y, [%out];\n";
    } else {
      text +=
          "mov.f32 %y, %s; setp.eq.s64 %null, %p2, 0; @%null bra loaded;\n" + load("%y", "%b") + "loaded:\n";
    }
    return text + arithmetic() + store;
  }

  std::string body(KernelKind kind) {
    const std::string bounded = "@%past bra done;\n";
    switch (kind) {
      case KernelKind::broadcast:
        return bounded + load("%x", "%a") + load("%y", "%g2") + arithmetic() + store;
      case KernelKind::stencil:
        return bounded + load("%x", "%a+-4") + load("%y", "%a+4") + arithmetic() + store;
      case KernelKind::atomic:
        return bounded + R"(ld.global.u32 %t3, [%a]; and.b32 %t4, %t3, 3; and.b32 %t5, %i, 7;
          mul.wide.s32 %wide, %t5, 4; add.s64 %cell, %g0, %wide; red.global.add.u32 [%cell], %t4;)";
      case KernelKind::shared:
        return R"(mov.f32 %x, %s; @!%past ld.global.f32 %x, [%a];
          mov.u32 %t3, tile; mad.lo.s32 %t4, %tx, 4, %t3; st.shared.f32 [%t4], %x; bar.sync 0;
          sub.s32 %t5, %nx, %tx; mad.lo.s32 %t6, %t5, 4, %t3; ld.shared.f32 %y, [%t6+-4];)" +
               bounded + arithmetic() + store;
      case KernelKind::strided:
        return bounded + "ld.global.f32 %x, [%a]; ld.global.f32 %y, [%out];" + arithmetic() + store +
               "mad.lo.s32 %i, %gx, %nx, %i; bra again;";
      case KernelKind::position:
        return bounded +
               R"(mad.lo.s32 %t3, %gx, 7, %gy; mad.lo.s32 %t4, %t3, 5, %gz; mad.lo.s32 %t5, %bz, 3, %by;
          mad.lo.s32 %t6, %t4, 11, %t5; cvt.rn.f32.s32 %v2, %t6; mul.rn.f32 %z, %v2, 0f3A83126F;)" +
               store;
      case KernelKind::get_variable:
        return bounded + load("%x", "%a") + "ld.global.f32 %y, [state];" + arithmetic() + store;
      case KernelKind::set_variable:
        return "setp.ne.s32 %skip, %i, 0; @%skip bra done; ld.global.f32 %x, [%a]; "
               "st.global.f32 [state], %x;";
      default:
        return bounded + elementwise();
    }
  }

  static constexpr const char* store = "\n  st.global.f32 [%out], %z;\n";
  std::mt19937& random_;
};

}  // namespace

std::vector<RandomKernel> random_kernels(std::mt19937& random, std::size_t count) {
  constexpr std::size_t kinds = static_cast<std::size_t>(KernelKind::loads_pointer) + 1;
  Writer writer(random);
  std::string text = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .global .align 4 .f32 state;\n";
  std::vector<std::pair<KernelKind, bool>> made;
  for (std::size_t i = 0; i < count; ++i) {
    const auto kind = i % 2 == 0 ? KernelKind::elementwise : static_cast<KernelKind>(i / 2 % kinds);
    const bool uses_y_and_z =
        kind == KernelKind::position || (kind != KernelKind::strided && random() % 2 == 0);
    text += writer.kernel(i, kind, uses_y_and_z);
    made.emplace_back(kind, uses_y_and_z);
  }
  image::Table table = image::table_from_ptx("random", text);
  for (std::size_t i = 0; i < count; ++i) {
    if (made[i].first != KernelKind::in_struct) continue;
    table.kernels[i].parameters[0].type.kind = ValueType::Kind::record;
    table.kernels[i].parameters[0].pointer_offsets = {0, 8, 16};
  }
  const std::string bytes = image::write_table(table);
  const Module module(bytes);
  std::vector<RandomKernel> kernels;
  for (std::size_t i = 0; i < count; ++i)
    kernels.push_back({made[i].first, Kernel(module, i), made[i].second});
  return kernels;
}

}  // namespace ptxbind::test
