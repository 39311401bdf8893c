#include "ir/bake.hpp"

#include "ir/kernels.hpp"
#include "ir/launches.hpp"

using namespace ptxbind;
using namespace ptxbind::ir;
using namespace ptxbind::test;

namespace {

std::string refusal(const std::string& body, std::uint64_t n = 7) {
  return bake(kernel({body}), {.arguments = {{{3}, 4, n}}}).reason();
}

}  // namespace

TEST_CASE("a baked kernel uses the constant, not the argument") {
  const Module plain = checked_kernel(
      "rem.s32 %r1, %i, %n; mov.u32 %r2, %nctaid.x; add.s32 %r3, %r1, %r2; st.u32 [%ai], %r3;");
  const Shape shape{{3, 1, 1}, {32, 1, 1}};
  const Module fixed = granted(bake(plain, {{{{3}, 4, 70}}, shape.block, shape.grid}));
  CHECK(occurrences(fixed, "%ntid") + occurrences(fixed, "%nctaid") == 0);
  CHECK(occurrences(fixed, ".reqntid 32, 1, 1") == 1);
  check_same_outcome({{plain, shape, arguments(array(0), array(1), array(2), 70, 1.0F)}},
                     {{fixed, shape, arguments(array(0), array(1), array(2), 1, 1.0F)}});
}

TEST_CASE("members of a struct are baked with the width and sign of their loads") {
  const Module plain = module_of(R"(.visible .entry k(.param .u64 out, .param .align 8 .b8 s[16]) {
    .reg .b16 h; .reg .b32 r<4>; .reg .b64 d<4>;
    ld.param.u64 d0, [out];
    ld.param.s8 r0, [s]; ld.param.u8 h, [s]; ld.param.s16 d1, [s+2];
    mov.b64 d2, s; ld.param.v2.u32 {r1, r2}, [d2+8]; ld.param.u64 d3, [s+8];
    st.u32 [d0], r0; st.u16 [d0+4], h; st.u64 [d0+8], d1; st.v2.u32 [d0+16], {r1, r2}; st.u64 [d0+24], d3;
    ret; })");
  const Module fixed = granted(bake(plain, {.arguments = {{{1, 0}, 4, 0x8001'00F0}, {{1, 12}, 4, 9}}}));
  CHECK(occurrences(fixed, "ld.param") ==
        3);  // the pointer, the other half of the vector, and the whole of both
  const auto values = arguments(array(0), std::array<std::uint32_t, 4>{0x8001'00F0, 0, 5, 9});
  check_same_outcome({{plain, {}, values}}, {{fixed, {}, values}});
}

TEST_CASE("baking refuses what folding could change") {
  CHECK_THAT(
      refusal(
          "setp.eq.s32 %p1, %n, 0; mul.f32 %f1, %s, %s; selp.f32 %f2, %f1, %s, %p1; add.f32 %f3, %f2, %s;"),
      mentions("may round add.f32"));
  CHECK_THAT(refusal("cvt.rn.f32.s32 %f1, %n; rcp.approx.f32 %f2, %f1;"),
             mentions("a constant may reach rcp.approx"));
  CHECK_THAT(refusal("setp.eq.s32 %p1, %n, 0; selp.f32 %f1, 3.0, %s, %p1; sin.approx.f32 %f2, %f1;"),
             mentions("sin.approx"));
  CHECK_THAT(refusal("mul.lo.s32 %r1, %n, %i; cvt.rn.f32.s32 %f1, %r1; div.full.f32 %f2, %s, %f1;"),
             mentions("div.full"));
  CHECK_THAT(refusal("div.s32 %r1, %i, %n;", 0), mentions("divide by a constant 0"));
  CHECK_THAT(refusal("st.global.u32 [%ai], %n; ld.global.f32 %f1, [%ai]; lg2.approx.f32 %f2, %f1;"),
             mentions("lg2.approx"));
  CHECK(refusal("cvt.rn.f32.s32 %f1, %n; rcp.rn.f32 %f2, %f1; mul.f32 %f3, %f1, %s; ex2.approx.f32 %f4, %f3;")
            .empty());
}

TEST_CASE("a block is baked only if the kernel allows it") {
  const auto with = [](const std::string& directives) {
    return bake(kernel({.directives = directives}), {.block = Extents{16, 16, 1}});
  };
  CHECK(occurrences(granted(with(".maxntid 256")), "ntid ") == 1);
  CHECK(with(".maxntid 128, 1, 1").reason() == "its .maxntid forbids a block of 16x16x1");
  CHECK_THAT(with(".reqntid 256").reason(), mentions("forbids"));
}

TEST_CASE("the reference kernels give the same bits when baked") {
  NEEDS_SHARED();
  const auto check = [](const Launch& plain) { check_same_outcome({plain}, {baked(plain)}); };
  const Shape tiles{{2, 2, 3}, {8, 4, 1}};
  check({reference_kernel("madd2_wrapper.go"),
         {{2, 2, 1}, {64, 1, 1}},
         arguments(array(0), array(0), 0.3F, array(1), 0.7F, 250)});
  check(
      {reference_kernel("copyunpad_wrapper.go"), tiles, arguments(array(0), 13, 7, 3, array(1), 26, 14, 3)});

  // Regions index a table of 32,896 couplings, so they are set to 0 first.
  const Launch clear{checked_kernel("st.global.u32 [%ai], 0;"),
                     {{1, 1, 1}, {128, 1, 1}},
                     arguments(array(7), array(7), array(7), 128, 0.0F)};
  const auto periodic = static_cast<std::uint8_t>(GENERATE(0, 3, 7));
  const Launch exchange{
      reference_kernel("exchange_wrapper.go"), tiles,
      arguments(array(0), array(1), array(2), array(3), array(4), array(5), std::uint64_t{0}, 0.8F, array(6),
                array(7), 0.1F, 0.2F, 0.3F, 13, 7, 3, periodic, 1.5F)};
  check_same_outcome({clear, exchange}, {clear, baked(exchange)});
}
