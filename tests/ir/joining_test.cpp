// Near misses of the passes that join launches. Each case is refused, or leaves the same bits.
#include <fmt/core.h>

#include "ir/kernels.hpp"
#include "ir/launches.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

constexpr ir::Shape four_warps{{4, 1, 1}, {32, 1, 1}};
constexpr ir::Shape two_blocks{{2, 1, 1}, {64, 1, 1}};

const std::string doubling = "ld.global.f32 %f1, [%bi]; add.f32 %f1, %f1, %f1; st.global.f32 [%ai], %f1;";
const std::string from_next = "ld.global.f32 %f1, [%bi+4]; st.global.f32 [%ai], %f1;";

/// A barrier makes a launch count as a reduction.
const std::string barrier = "bar.sync 0;";

Launch joinable(ir::Module kernel, std::uint64_t a, std::uint64_t b, const ir::Shape& shape = four_warps,
                int count = 128) {
  return steady({std::move(kernel), shape, arguments(a, b, array(9), count, 1.25F)});
}

Launch checked(const std::string& body, std::uint64_t a, std::uint64_t b, const ir::Shape& shape = four_warps,
               int count = 128) {
  return joinable(checked_kernel(body), a, b, shape, count);
}

void check_joined(const std::vector<Launch>& launches, const std::string& pass) {
  check_same_outcome(launches, {granted(rewritten({launches}, {pass, "bake"}))});
}

std::string refusal_of(const std::vector<Launch>& launches, const std::string& pass) {
  return rewritten({launches}, {pass}).reason();
}

/// A grid-stride loop over `%ai` and `%bi`, which `before` and `after` surround.
std::string strided(const std::string& body, const std::string& before = {},
                    const std::string& after = barrier) {
  return before + R"(mov.u32 %r1, %i; mov.f32 %f2, %s;
    again: mad.wide.s32 %d1, %r1, 4, %b; )" +
         body + R"( add.s32 %r1, %r1, 64; setp.lt.s32 %p1, %r1, %n; @%p1 bra again;)" + after +
         "st.global.f32 [%ai], %f2;";
}

Launch strided_launch(const std::string& text, int count = 128) {
  return joinable(kernel({text}), array(2), array(1), {{2, 1, 1}, {32, 1, 1}}, count);
}

const std::string summing = "ld.global.f32 %f1, [%d1]; add.f32 %f2, %f2, %f1;";

}  // namespace

TEST_CASE("a flattened launch keeps every thread that does anything") {
  const Launch first = checked(doubling, array(1), array(0));
  // Its stores would give two threads one number.
  const std::string overlapping = R"(mov.u32 %r1, %tid.x; mov.u32 %r2, %ctaid.x; mad.lo.s32 %r3, %r2, 32, %r1;
    mad.wide.s32 %d1, %r3, 4, %b; setp.lt.u32 %p1, %r1, 32; @%p1 st.global.u32 [%d1], %i; st.global.u32 [%ai], %r1;)";
  check_joined({first, checked(overlapping, array(2), array(3), two_blocks)}, "flatten");
  // Its store leaves out an axis, and only one row gets to it.
  check_joined({first, checked("mov.u32 %r1, %ctaid.y; setp.ne.u32 %p1, %r1, 0; @%p1 ret;" + doubling,
                               array(2), array(3), {{2, 3, 1}, {64, 1, 1}}, 100)},
               "flatten");
  // Its bounds check sends the first threads away.
  check_joined({first, joinable(kernel({"setp.lt.s32 %p1, %i, 5; @%p1 ret;" + doubling}), array(2), array(1),
                                two_blocks)},
               "flatten");
}

TEST_CASE("only a whole fill or copy is narrowed") {
  const auto wide = [](const std::string& before_store, int source_offset) {
    return checked(
        fmt::format(
            "mad.wide.s32 %d1, %i, 8, %b; ld.global.b64 %d3, [%d1+{}]; mad.wide.s32 %d2, %i, 8, %a; {} "
            "st.global.b64 [%d2], %d3;",
            source_offset, before_store),
        array(1), array(0), two_blocks, 64);
  };
  const Launch reader = checked(doubling, array(2), array(1));
  check_joined({wide("", 0), reader}, "flatten");
  CHECK_THAT(refusal_of({wide("", 8), reader}, "flatten"), mentions("another thread"));
  CHECK_THAT(refusal_of({wide("setp.ne.s32 %p1, %i, 3; @%p1", 0), reader}, "flatten"),
             mentions("another thread"));
}

TEST_CASE("a copy takes the planes of its reader") {
  const auto [bits, elements] = GENERATE(table<int, int>({{32, 384}, {64, 192}}));
  const auto copy_of = [bits = bits](int count) {
    return checked(fmt::format("mad.wide.s32 %d1, %i, {0}, %b; ld.global.b{1} %{2}3, [%d1];"
                               "mad.wide.s32 %d2, %i, {0}, %a; st.global.b{1} [%d2], %{2}3;",
                               bits / 8, bits, bits == 32 ? 'r' : 'd'),
                   array(1), array(0), {{7, 1, 1}, {64, 1, 1}}, count);
  };
  const Launch reader = checked(
      "ld.global.f32 %f1, [%bi]; ld.global.f32 %f2, [%bi+1024]; "
      "add.f32 %f1, %f1, %f2; st.global.f32 [%ai], %f1;",
      array(2), array(1));
  check_joined({copy_of(elements), reader}, "flatten");
  CHECK_THAT(refusal_of({copy_of(elements + 2), reader}, "flatten"), mentions("another thread"));
}

TEST_CASE("a fill takes no planes that would cut its pattern in two") {
  // Its pattern is its 8-byte argument `b`.
  const Launch fill = checked("ld.param.u64 %d3, [b]; mad.wide.s32 %d2, %i, 8, %a; st.global.b64 [%d2], %d3;",
                              array(1), 0x1111111122222222, two_blocks, 127);
  const Launch reader = checked(
      "ld.global.u32 %r1, [%bi]; ld.global.u32 %r2, [%bi+508]; sub.u32 %r1, %r1, %r2;"
      "st.global.u32 [%ai], %r1;",
      array(2), array(1), four_warps, 127);
  CHECK_THAT(refusal_of({fill, reader}, "flatten"), mentions("another thread"));
}

TEST_CASE("a fill or copy of a padded array takes the shape of the launches that use its inner part") {
  // Each thread moves an element between a row of `width` in `b` and a row of `pitch` in `a`.
  const auto window = [](int width, int pitch, const char* from, const char* to, std::uint64_t dense) {
    return joinable(
        kernel({fmt::format("mov.u32 %r1, %tid.x; mov.u32 %r2, %ctaid.y; setp.ge.u32 %p1, %r1, {0};"
                            "@%p1 bra done; mad.lo.u32 %r3, %r2, {0}, %r1; mad.wide.u32 %d1, %r3, 4, %b;"
                            "mad.lo.u32 %r4, %r2, {1}, %r1; mad.wide.u32 %d2, %r4, 4, %a;"
                            "ld.global.u32 %r5, [{2}]; add.u32 %r5, %r5, 1; st.global.u32 [{3}], %r5;",
                            width, pitch, from, to)}),
        array(1), dense, {{1, 5, 1}, {32, 1, 1}});
  };
  const bool is_copy = GENERATE(false, true);
  const auto whole = [&](int words) {
    const std::string fetch =
        is_copy ? "mad.wide.s32 %d1, %i, 8, %b; ld.global.b64 %d3, [%d1];" : "ld.param.u64 %d3, [b];";
    return checked(fetch + "mad.wide.s32 %d2, %i, 8, %a; st.global.b64 [%d2], %d3;", array(1),
                   is_copy ? array(4) : 0x1111111122222222, {{8, 1, 1}, {64, 1, 1}}, words / 2);
  };
  const auto steps = [&](int width, int pitch, int words) {
    return std::vector{window(width, pitch, "%d2", "%d1", array(2)), whole(words),
                       window(width, pitch, "%d1", "%d2", array(2))};
  };
  check_joined(steps(24, 48, 480), "flatten");
  check_joined(steps(20, 60, 900), "flatten");
  CHECK_THAT(refusal_of(steps(24, 48, 360), "flatten"),
             mentions("another thread"));  // a row and a half of them
  CHECK_THAT(refusal_of(steps(24, 50, 480), "flatten"), mentions("another thread"));
  CHECK_THAT(refusal_of(steps(21, 42, 420), "flatten"), mentions("another thread"));  // cuts a word in two
}

TEST_CASE("slices are packed only while they lie apart") {
  const auto packed_with = [](std::uint64_t distance) {
    const ir::Cluster cluster{{{stage_of(checked(doubling, array(1), array(0)))},
                               {stage_of(checked(from_next, array(1) + distance, array(2), two_blocks))}}};
    return ir::rewrite(cluster, {{"pack"}});
  };
  CHECK(granted(packed_with(512)).guards.size() == 1);
  CHECK_THAT(packed_with(508).reason(), mentions("may overlap"));
}

TEST_CASE("a reduction does all of its producer's work, before anything needs it") {
  const Launch producer = checked(doubling, array(1), array(0));
  const auto reduction = [](const std::string& body, std::uint64_t b, const ir::Shape& shape = two_blocks) {
    return joinable(kernel({body + "bra rest; rest:" + barrier}), array(2), b, shape);
  };
  SECTION("it reads less than the producer writes") {
    check_joined({producer, reduction(doubling, array(1), {{2, 1, 1}, {32, 1, 1}})}, "reduction");
    check_joined({producer, strided_launch(strided(summing), 64)}, "reduction");
  }
  SECTION("it overwrites an element and reads it again") {
    check_joined({producer, reduction("st.global.f32 [%bi], %s;" + doubling, array(1))}, "reduction");
  }
  SECTION("it reads an element of an earlier round") {
    check_joined(
        {producer, strided_launch(strided(summing + "ld.global.f32 %f1, [%bi]; add.f32 %f2, %f2, %f1;"))},
        "reduction");
  }
  SECTION("it reads another slice") {
    CHECK_THAT(refusal_of({producer, reduction(doubling, array(1) + 4)}, "reduction"),
               mentions("may overlap"));
  }
  SECTION("it overwrites what another block's producers read") {
    const Launch pairs =
        checked("ld.global.f32 %f2, [%bi]; st.global.f32 [%ci], %f2;" + from_next, array(1), array(2));
    CHECK_THAT(refusal_of({pairs, reduction(doubling, array(1))}, "reduction"), mentions("another block"));
  }
  SECTION("its threads wait for each other in the loop") {
    CHECK_THAT(refusal_of({producer, strided_launch(strided(summing + barrier))}, "reduction"),
               mentions("before they have read"));
  }
  SECTION("a branch would part two operations") {
    const std::string parted = strided(
        "rcp.approx.f32 %f3, %s; mad.wide.s32 %d1, %r1, 4, %b; ld.global.f32 %f1, [%d1];"
        "div.approx.f32 %f1, %f1, %f3; add.rn.f32 %f2, %f2, %f1;");
    CHECK_THAT(refusal_of({producer, strided_launch(parted)}, "reduction"),
               mentions("a branch would come between"));
  }
  SECTION("a loop would part two of the producer's") {
    const Launch scaling = checked(
        "rcp.approx.f32 %f2, %s; ld.global.f32 %f1, [%bi]; div.approx.f32 %f1, %f1, %f2;"
        "st.global.f32 [%ai], %f1;",
        array(1), array(0));
    CHECK_THAT(refusal_of({scaling, strided_launch(strided(summing))}, "reduction"),
               mentions("out of a loop"));
  }
}

TEST_CASE("a stencil repeats only threads whose elements it knows") {
  const Launch producer = checked(doubling, array(1), array(0));
  const Launch reader = checked(from_next, array(2), array(1), four_warps, 127);
  check_joined({producer, reader}, "stencil");
  const Launch mirror = checked(
      "sub.s32 %r1, 127, %i; mad.wide.s32 %d1, %r1, 4, %a; st.global.u32 [%d1], %i;", array(1), array(0));
  CHECK_THAT(refusal_of({mirror, reader}, "stencil"), mentions("it is not known which thread"));
  const Launch bytes_too = checked(
      doubling + "cvt.u64.u32 %d1, %i; add.s64 %d1, %c, %d1; st.global.u8 [%d1], %i;", array(1), array(0));
  CHECK_THAT(refusal_of({bytes_too, reader}, "stencil"), mentions("does not stay in a register"));
  CHECK_THAT(
      refusal_of({producer, reader, checked(doubling, array(3), array(1) + 8, four_warps, 100)}, "stencil"),
      mentions("used as several slices"));
}
