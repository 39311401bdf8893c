// Which loaded values need concealing, and where.
#include "ir/kernels.hpp"
#include "ir/launches.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

std::size_t concealments(const std::string& body) {
  const Launch launch = usual_launch(
      kernel({body + "st.global.f32 [%ci], %f9;", ".global .f32 $str[2] = {1.0, 2.0}; .func f() { ret; }"}));
  return occurrences(baked(launch).kernel, "mad.lo.u32");
}

const std::string neighbours =
    "ld.global.f32 %f0, [%ai]; ld.global.f32 %f1, [%ai+4]; ld.global.f32 %f2, [%ai+8]; "
    "ld.global.f32 %f3, [%ai+12];";

}  // namespace

TEST_CASE("the only load through a pointer is not concealed") {
  const std::string quotient = "div.approx.f32 %f9, %f0, %f1;";
  CHECK(concealments("ld.global.f32 %f0, [%ai]; ld.global.f32 %f1, [%bi];" + quotient) == 0);
  CHECK(concealments("ld.global.f32 %f0, [%ai]; ld.global.f32 %f1, [%ai+4];" + quotient) == 2);
  CHECK(concealments("ld.global.f32 %f0, [%ai]; ld.global.f32 %f1, [$str];" + quotient) == 1);
  // With the guard decided, the assembler would see the reciprocal. And with the index, a constant.
  CHECK(concealments("rcp.approx.f32 %f0, %s; setp.eq.s32 %p1, %n, 0; @%p1 ld.global.f32 %f0, [%ai];"
                     "rcp.approx.f32 %f9, %f0;") == 1);
  CHECK(concealments(
            "ld.global.u32 %r1, [%ai]; setp.eq.u32 %p1, %r1, 0; @%p1 bra done; cvt.rn.f32.u32 %f9, %r1;") ==
        1);
}

TEST_CASE("a load is concealed if a store through its pointer may come first") {
  const std::string root = "ld.global.f32 %f0, [%ai]; sqrt.approx.f32 %f9, %f0;";
  CHECK(concealments(root + "st.global.f32 [%ai], %s;") == 0);
  CHECK(concealments("st.global.f32 [%bi], %s;" + root) == 0);
  CHECK(concealments("st.global.f32 [%ai+4], %s;" + root) == 1);
  CHECK(concealments("ld.global.u64 %d1, [%b]; st.global.f32 [%d1], %s;" + root) == 1);
  CHECK(concealments("call f;" + root) == 1);
  const std::string sum = "loop: ld.global.f32 %f0, [%ai]; add.f32 %f9, %f0, %s;";
  const std::string again = "add.s64 %ai, %ai, 4; setp.lt.u64 %p1, %ai, %b; @%p1 bra loop;";
  CHECK(concealments(sum + again) == 0);
  CHECK(concealments(sum + "st.global.f32 [%ai+4], %s;" + again) == 1);
  CHECK(concealments("loop:" + root + again) == 1);
}

TEST_CASE("equal loads are concealed after the sums and lone products that read them") {
  const std::string sums =
      neighbours + "sub.f32 %f4, %f0, %f1; mul.f32 %f5, %f2, %f3; fma.rn.f32 %f6, %f4, %s, %f5;";
  CHECK(concealments(sums + "mov.f32 %f9, %f6;") == 0);
  CHECK(concealments(sums + "rcp.approx.f32 %f9, %f6;") == 1);
  // The product and the root may combine, so nothing may come between them.
  CHECK(concealments(sums + "mov.f32 %f7, %f5; sqrt.approx.f32 %f9, %f7; st.global.f32 [%bi], %f6;") == 2);
  CHECK(concealments(neighbours + "rcp.approx.f32 %f4, %s; mul.f32 %f9, %f4, %f0;") == 1);
}

TEST_CASE("they are concealed at once where that takes fewer instructions") {
  CHECK(concealments(neighbours + R"(add.f32 %f4, %f0, 1.0; add.f32 %f5, %f0, 2.0; add.f32 %f6, %f0, 3.0;
                                     div.approx.f32 %f7, %f4, %f5; div.approx.f32 %f9, %f7, %f6;)") == 1);
}
