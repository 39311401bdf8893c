#include <cmath>

#include <fmt/core.h>

#include "ir/kernels.hpp"
#include "ir/launches.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

/// A loop over `a` by 64 threads, with its element in %f1 and its maximum in %f0.
struct MaximumKernel {
  std::string start = "mov.f32 %f0, %s;";
  std::string round = "mul.f32 %f2, %f1, %f1; max.f32 %f0, %f0, %f2;";
  std::string end = "abs.f32 %f3, %f0; mov.b32 %r1, %f3; atom.global.max.s32 %r2, [%ci], %r1;";

  Launch launch(int n, float first = 0, std::size_t result = 2) const {
    const std::string body = fmt::format(
        ".shared .align 4 .b8 slots[128]; {} mov.b32 %r0, %i; setp.ge.s32 %p0, %r0, %n; @%p0 bra joined;"
        "again: mad.wide.s32 %d0, %r0, 4, %a; ld.global.f32 %f1, [%d0]; {}"
        "add.s32 %r0, %r0, 64; setp.lt.s32 %p0, %r0, %n; @%p0 bra again; joined: {}",
        start, round, end);
    return steady(
        {kernel({body}), {{2, 1, 1}, {32, 1, 1}}, arguments(array(0), array(1), array(result), n, first)});
  }
};

ir::Result<Launch> spread(const Launch& launch) { return rewritten({{launch}}, {"bake", "spread"}); }

}  // namespace

TEST_CASE("a maximum that is spread over more blocks keeps its bits, from any start") {
  const MaximumKernel kernel = GENERATE(
      MaximumKernel{},
      // With negative numbers only, `abs` turns their order round. Half of these are NaNs.
      MaximumKernel{.round = "neg.f32 %f2, %f1; add.f32 %f2, %f2, 0fC0400000; max.f32 %f0, %f2, %f0;"},
      MaximumKernel{.round = "sub.f32 %f2, %f1, 0f3FA00000; sqrt.rn.f32 %f2, %f2; add.f32 %f2, %f2, %f1;"
                             "max.f32 %f0, %f0, %f2;"},
      MaximumKernel{.start = "mov.f32 %f0, 0f00000000; mov.f32 %f4, %s;",
                    .round = "max.f32 %f4, %f4, %f1; mul.f32 %f2, %f1, %f1; max.f32 %f0, %f0, %f2;",
                    .end = "mov.u32 %r3, slots; mad.lo.u32 %r4, %thread, 4, %r3; st.shared.f32 [%r4], %f0;"
                           "bar.sync 0; ld.shared.f32 %f5, [%r3+20]; max.f32 %f5, %f5, %f4; mov.b32 %r1, %f5;"
                           "shfl.sync.bfly.b32 %r1, %r1, 1, 31, -1; red.global.max.u32 [%ci], %r1;"});
  const auto [n, copies] = GENERATE(table<int, unsigned>({{256, 4}, {700, 8}, {2048, 32}}));
  const float start = GENERATE(0.0F, -0.0F, 3.5F, -9.0F, NAN, INFINITY);
  CAPTURE(kernel.round, n, start);
  const Launch plain = kernel.launch(n, start);
  const Launch fast = granted(spread(plain));
  CHECK(fast.shape.grid == ir::Extents{2, 1, copies});
  CHECK(outcome({plain}) == outcome({fast}));
}

TEST_CASE("a short loop keeps its blocks") {
  CHECK(granted(spread(MaximumKernel{}.launch(128))).shape.grid == ir::Extents{2, 1, 1});
}

TEST_CASE("a loop is not spread where a part of its rounds could leave another result") {
  const std::string atomic = "mov.b32 %r1, %f3; atom.global.max.s32 %r2, [%ci], %r1;";
  const auto [kernel, reason] = GENERATE_COPY(table<MaximumKernel, std::string>({
      {{.start = "mov.f32 %f0, 0fBF800000;"}, "may start from a negative number"},
      {{.start = "ld.global.f32 %f0, [%bi];"}, "may start from a negative number"},
      {{.round = "add.f32 %f0, %f0, %f1;"}, "no simple loop keeps a maximum"},
      {{.round = "max.f32 %f0, %f0, %f1; st.global.f32 [%bi], %f1;"}, "needs its st.global.f32"},
      {{.round = "add.f32 %f2, %f0, %f1; max.f32 %f0, %f0, %f2;"}, "add.rn.f32 needs a whole maximum"},
      {{.start = "mov.f32 %f0, %s; mov.f32 %f4, %s;",
        .round = "max.f32 %f4, %f4, %f1; max.f32 %f0, %f0, %f4;"},
       "depend on each other"},
      {{.end = "max.f32 %f3, %f0, %f1;" + atomic}, "needs its ld.global.f32"},
      {{.end = "neg.f32 %f3, %f0;" + atomic}, "neg.f32 needs a whole maximum"},
      {{.end = "mov.f32 %f3, %f0;" + atomic + "st.global.u32 [%bi], %r2;"}, "cannot be repeated"},
      {{.end = "mov.f32 %f3, %f0;" + atomic + "red.global.add.u32 [%bi], 1;"}, "cannot be repeated"},
      {{.end = "mov.f32 %f3, %f0; setp.lt.f32 %p1, %f0, %s; @%p1 bra done;" + atomic},
       "needs a whole maximum"},
  }));
  CAPTURE(kernel.start, kernel.round, kernel.end);
  CHECK_THAT(spread(kernel.launch(2048)).reason(), mentions(reason));
}

TEST_CASE("a maximum is not spread into the buffer that it reads") {
  CHECK_THAT(spread(MaximumKernel{}.launch(2048, 0, 0)).reason(), mentions("buffer of its result"));
}
