#include "ir/kernels.hpp"
#include "ir/launches.hpp"

using namespace ptxbind;
using namespace ptxbind::ir;
using namespace ptxbind::test;

TEST_CASE("a baked kernel uses the constant, not the argument") {
  const Module plain = checked_kernel(
      "rem.s32 %r1, %i, %n; mov.u32 %r2, %nctaid.x; add.s32 %r3, %r1, %r2; st.u32 [%ai], %r3;");
  const Shape shape{{3, 1, 1}, {32, 1, 1}};
  const Launch launch{plain, shape, arguments(array(0), array(1), array(2), 70, 1.0F)};
  Launch fixed = baked(launch);
  CHECK(occurrences(fixed.kernel, "%ntid") + occurrences(fixed.kernel, "%nctaid") == 0);
  CHECK(occurrences(fixed.kernel, ".reqntid 32, 1, 1") == 1);
  fixed.arguments[3] = arguments(1)[0];
  check_same_outcome({launch}, {fixed});
}

TEST_CASE("members of a struct are baked with the width and sign of their loads") {
  const Module plain = module_of(R"(.visible .entry k(.param .u64 out, .param .align 8 .b8 s[16]) {
    .reg .b16 h; .reg .b32 r<4>; .reg .b64 d<4>;
    ld.param.u64 d0, [out];
    ld.param.s8 r0, [s]; ld.param.u8 h, [s]; ld.param.s16 d1, [s+2];
    mov.b64 d2, s; ld.param.v2.u32 {r1, r2}, [d2+8]; ld.param.u64 d3, [s+8];
    st.u32 [d0], r0; st.u16 [d0+4], h; st.u64 [d0+8], d1; st.v2.u32 [d0+16], {r1, r2}; st.u64 [d0+24], d3;
    ret; })");
  const Launch launch{plain,
                      {},
                      arguments(array(0), std::array<std::uint32_t, 4>{0x8001'00F0, 0, 5, 9}),
                      {{{1, 0}, 4, 0x8001'00F0}, {{1, 12}, 4, 9}}};
  const Launch fixed = granted(rewritten({{launch}}, {"bake"}));
  CHECK(occurrences(fixed.kernel, "ld.param") ==
        3);  // the pointer, the vector, and the whole of both its halves
  check_same_outcome({launch}, {fixed});
}

TEST_CASE("a block is baked only if the kernel allows it") {
  const auto with = [](const std::string& directives) {
    Launch launch = usual_launch(kernel({.directives = directives}));
    launch.shape.block = {16, 16, 1};
    return rewritten({{launch}}, {"bake"});
  };
  CHECK(occurrences(granted(with(".maxntid 256")).kernel, "ntid ") == 1);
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
