#include "ir/analysis/rounding.hpp"

#include "ir/kernels.hpp"
#include "ir/launches.hpp"
#include "ir/ssa/lift.hpp"

using namespace ptxbind;
using namespace ptxbind::ir;

namespace {

Result<Module> pinned(const std::string& body) {
  const Module module = test::kernel({body, ".func (.reg .f32 y) same(.reg .f32 x) { mov.f32 y, x; ret; }"});
  const auto launch = test::rewritten({{test::usual_launch(module)}}, {"bake"});
  if (!launch) return launch.refusal();
  return launch->kernel;
}

}  // namespace

TEST_CASE("a bare product that may reach a bare sum cannot be pinned") {
  const std::string path = GENERATE(
      "mov.f32 %f2, %f1;", "neg.f32 %f2, %f1;", "selp.f32 %f2, %s, %f1, %p1;", "cvt.ftz.f32.f32 %f2, %f1;",
      "mov.f32 %f2, %s; @%p1 bra join; mov.f32 %f2, %f1; join:", "call (%f2), same, (%f1);",
      ".local .f32 slot; st.local.f32 [slot], %f1; ld.local.f32 %f2, [slot];",
      "st.global.f32 [%ai], %f1; ld.global.f32 %f2, [%ai];", "div.approx.ftz.f32 %f2, %s, %f5;",
      "mov.f32 %f2, %s; loop: @%p1 ld.f32 %f2, [%ai]; st.global.f32 [%ai], %f1; @%p2 bra loop;");
  CAPTURE(path);
  CHECK_THAT(pinned("mul.f32 %f1, %s, %s;" + path + "sub.f32 %f3, %f2, %s;").reason(),
             mentions("may round sub.f32"));
  CHECK(pinned("mul.f32 %f1, %s, %s;" + path + "sub.rn.f32 %f3, %f2, %s;"));
}

TEST_CASE("doubles and halves contract too") {
  CHECK_FALSE(pinned("mul.f64 %g1, %g0, %g0; add.f64 %g2, %g1, %g0;"));
  CHECK_FALSE(pinned("mul.f16x2 %r1, %r0, %r0; mov.b32 {%h1, %h2}, %r1; add.f16 %h3, %h1, %h2;"));
  CHECK_FALSE(pinned("mul.rn.f32x2 %d1, %d0, %d0; add.rn.f32x2 %d2, %d1, %d0;"));
}

TEST_CASE("a product that is scaled by a small power of two cannot be pinned") {
  CHECK_FALSE(pinned("mul.f32 %f1, %s, %s; mul.f32 %f2, %f1, 0.5;"));
  CHECK_FALSE(pinned("mov.f32 %f0, 0f40800000; mul.f32 %f1, %s, %f0; mul.f32 %f2, %f1, %s;"));
  CHECK(pinned("mul.f32 %f1, %s, %s; mul.f32 %f2, %f1, 3.0;"));
}

TEST_CASE("bare instructions that never meet are pinned to nearest") {
  const auto module = pinned(R"(add.ftz.f32 %f1, %s, %s; mul.f32 %f2, %f1, %s; fma.rn.f32 %f3, %s, %s, %f2;
                                sub.f32 %f4, %f3, %s; add.rz.f32 %f5, %f2, %s; cvt.f64.f32 %g1, %f2; add.f64 %g2, %g1, %g1;)");
  REQUIRE(module);
  for (const char* text :
       {"add.rn.ftz.f32", "mul.rn.f32", "sub.rn.f32", "add.rz.f32", "add.rn.f64", "mul.wide.s32"}) {
    CHECK(test::occurrences(*module, text) == 1);
  }
}

TEST_CASE("a stored product reaches no earlier load, and none behind a barrier") {
  CHECK(pinned(
      "ld.global.f32 %f1, [%ai]; add.f32 %f2, %f1, %s; mul.f32 %f3, %f2, %s; st.global.f32 [%ai], %f3;"));
  CHECK(
      pinned("mul.f32 %f1, %s, %s; st.shared.f32 [%r1], %f1; bar.sync 0; ld.shared.f32 %f2, [%r1]; "
             "add.f32 %f3, %f2, %s;"));
}

TEST_CASE("a loop may carry a number only between operations that unrolling cannot combine") {
  const auto looping = [](const std::string& round) {
    return pinned("ld.f32 %f1, [%ai]; loop: " + round +
                  "sub.s32 %n, %n, 1; setp.gt.s32 %p1, %n, 0; @%p1 bra loop;");
  };
  for (const char* round : {"rcp.approx.f32 %f1, %f1;", "max.f32 %f2, %f1, 0.0; min.f32 %f1, %f2, 1.0;",
                            "rcp.approx.f32 %f2, %f1; ex2.approx.f32 %f3, %f2; mov.f32 %f1, %f3;"}) {
    CHECK(looping(round).refusal().kind == Obstacle::unrolling);
    CHECK(looping(std::string(".pragma \"nounroll\";") + round));
  }
  for (const char* round : {"max.f32 %f1, %f1, %s;", "mul.rn.f32 %f1, %f1, %s;", "add.f32 %f1, %f1, %s;",
                            "rcp.approx.f32 %f2, %f1; fma.rn.f32 %f1, %f2, %s, %s;"}) {
    CHECK(looping(round));
  }
}

TEST_CASE("machine code is matched only where no assembler has a choice") {
  const auto is_matched = [](const std::string& body) {
    const Program program = test::granted(lift(test::kernel({body})));
    return attempt([&] { return require_same_bits_from_any_assembler(program), true; }).reason().empty();
  };
  CHECK(is_matched("mul.f32 %f1, %s, %s; fma.rn.f32 %f2, %f1, %s, %s; sqrt.approx.f32 %f3, %f2;"));
  CHECK_FALSE(is_matched("mul.f32 %f1, %s, %s; add.f32 %f2, %f1, %s;"));
  CHECK_FALSE(is_matched("min.f32 %f1, %s, 1.0; max.f32 %f2, %f1, 0.0;"));
}
