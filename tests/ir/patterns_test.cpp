// Who touches which bytes, against brute force and against what the threads really do.
#include <algorithm>
#include <random>

#include "ir/analysis/accesses.hpp"
#include "ir/analysis/inequalities.hpp"
#include "ir/kernels.hpp"
#include "ir/launches.hpp"
#include "ir/random_indices.hpp"

using namespace ptxbind;
using namespace ptxbind::ir;
using namespace ptxbind::test;

namespace {

constexpr const char* store_at_r1 = "mad.wide.s32 %d9, %r1, 4, %a; st.u32 [%d9], 0;";

// All that the launch does through its first pointer.
AccessSet first_pointer(const Launch& launch) {
  const Stage stage = stage_of(steady(launch));
  std::vector<Access> accesses = trace_accesses(*stage.kernel, stage.pointer_slots());
  Indices indices(*stage.kernel, stage.shape, stage.constants);
  find_footprints(accesses, stage.pointer_slots(), indices, stage.shape);
  AccessSet all;
  for (const Access& access : accesses) {
    if (access.buffer == 0) all = join(all, access.set);
  }
  return all;
}

AccessSet stores(std::string body, const Shape& shape = {{4, 1, 1}, {32, 1, 1}}, int n = 100) {
  for (std::size_t at = body.find("STORE"); at != std::string::npos; at = body.find("STORE"))
    body.replace(at, 5, store_at_r1);
  return first_pointer({kernel({body}), shape, arguments(array(0), array(1), array(2), n, 1.0F)});
}

bool is_own(const AccessSet& set) { return dependence(set, set) != Dependence::across_threads; }

const std::string checked = "setp.ge.s32 %past, %i, %n; @%past bra done;";

}  // namespace

TEST_CASE("inequalities are never said to have no solution, or a narrower range, than they have") {
  int refuted = 0;
  int impossible = 0;
  for (unsigned seed = 0; seed < 600; ++seed) {
    std::mt19937 random(seed);
    const auto row = [&] {
      IndexExpression made{static_cast<int>(random() % 25) - 12};
      for (TermId term = 0; term < 3; ++term)
        made = add(made, {0, {{term, 1}}}, static_cast<int>(random() % 11) - 5);
      return made;
    };
    Conditions all{row(), row(), row()};
    if (seed % 2 == 0) all.push_back(add({}, all[0], -1));
    for (TermId term = 0; term < 3; ++term) all.insert(all.end(), {{4, {{term, 1}}}, {4, {{term, -1}}}});
    const IndexExpression asked = row();
    Range seen{Range::limit, -Range::limit};
    for (int point = 0; point < 9 * 9 * 9; ++point) {
      const auto value = [&](const IndexExpression& each) {
        return each.constant + factor_of(each, 0) * (point % 9 - 4) +
               factor_of(each, 1) * (point / 9 % 9 - 4) + factor_of(each, 2) * (point / 81 - 4);
      };
      if (std::ranges::all_of(all, [&](const IndexExpression& each) { return value(each) >= 0; }))
        seen = {std::min(seen.low, value(asked)), std::max(seen.high, value(asked))};
    }
    CAPTURE(seed);
    if (seen.low <= seen.high) {
      REQUIRE(may_hold(all));
      REQUIRE(range_given(asked, all).value_or(Range{1, 0}).contains(seen));
    } else {
      ++impossible;
      refuted += may_hold(all) ? 0 : 1;
    }
  }
  CHECK(refuted > impossible * 9 / 10);
}

TEST_CASE("planes lie apart if the bounds check keeps each thread within one") {
  const auto planes = [](const char* distance) {
    return fmt::format("mov.u32 %r1, %i; STORE add.s32 %r1, %i, {}; STORE", distance);
  };
  CHECK(is_own(stores(checked + planes("%n"))));
  CHECK(stores(checked + planes("%n")).span() == ByteRange{0, 800});
  CHECK_FALSE(is_own(stores(planes("%n"))));
  CHECK_FALSE(is_own(stores(checked + planes("99"))));
  CHECK_FALSE(is_own(stores("setp.gt.s32 %past, %i, %n; @%past bra done;" + planes("%n"))));
  CHECK_FALSE(
      is_own(stores("setp.ge.s32 %past, %i, %n; @%past bra on; st.u32 [%bi], 0; on:" + planes("%n"))));
}

TEST_CASE("rows lie apart if the column is checked against the pitch") {
  const Shape large{{125, 500, 1}, {32, 8, 1}};
  const auto interior = [&](int pitch) {
    return stores(
        thread_number + fmt::format(R"(add.s32 %r2, %i, -1; setp.ge.u32 %p1, %r2, %n; setp.lt.s32 %p2, %r5, 1;
                     or.pred %p1, %p1, %p2; @%p1 bra done; mad.lo.s32 %r1, %r5, {}, %i; STORE)",
                                    pitch),
        large, 3990);
  };
  CHECK(is_own(interior(3990)));
  CHECK(interior(3992).span() == ByteRange{4 * 3993, 4 * (3999 * 3992 + 3991)});
  CHECK_FALSE(is_own(interior(3989)));
}

TEST_CASE("an index may be split and joined again, however the division is written") {
  const std::string quotient = GENERATE(
      "div.s32 %r2, %i, 7;", "mul.wide.u32 %d1, %i, 2454267027; shr.u64 %d1, %d1, 34; cvt.u32.u64 %r2, %d1;",
      "mul.hi.s32 %r2, %i, -1840700269; add.s32 %r2, %r2, %i; shr.u32 %r3, %r2, 31; shr.s32 %r2, %r2, 2; "
      "add.s32 %r2, %r2, %r3;",
      "mul.hi.u32 %r2, %i, 613566757; sub.s32 %r3, %i, %r2; shr.u32 %r3, %r3, 1; add.s32 %r2, %r3, %r2; "
      "shr.u32 %r2, %r2, 2;",
      "cvt.u64.u32 %d1, %i; mul.hi.s64 %d2, %d1, 5270498306774157605; shr.u64 %d3, %d2, 63; "
      "shr.s64 %d2, %d2, 1; add.s64 %d2, %d2, %d3; cvt.u32.u64 %r2, %d2;");
  CAPTURE(quotient);
  const auto with_pitch = [&](int pitch) {
    return stores(quotient + fmt::format("rem.u32 %r3, %i, 7; mad.lo.s32 %r1, %r2, {}, %r3; STORE", pitch),
                  {{1 << 20, 1, 1}, {256, 1, 1}});
  };
  CHECK(is_own(with_pitch(9)));
  CHECK_FALSE(is_own(with_pitch(6)));
  CHECK(dependence(with_pitch(7), stores("st.u32 [%ai], 0;", {{1 << 20, 1, 1}, {256, 1, 1}})) ==
        Dependence::within_threads);
  CHECK(dependence(with_pitch(9), with_pitch(8)) == Dependence::across_threads);
}

TEST_CASE("a multiplier that divides only small numbers exactly is not taken for a division of large ones") {
  const auto joined = [](std::uint32_t blocks) {
    return stores(
        "mul.wide.u32 %d1, %i, 43691; shr.u64 %d1, %d1, 17; cvt.u32.u64 %r2, %d1; rem.u32 %r3, %i, 3;"
        "mad.lo.s32 %r1, %r2, 3, %r3; STORE",
        {{blocks, 1, 1}, {256, 1, 1}});
  };
  CHECK(is_own(joined(512)));
  CHECK_FALSE(is_own(joined(513)));
}

TEST_CASE("a loop over the grid keeps to its own elements if it steps over the whole grid without overflow") {
  const auto striding = [](int stride, int n) {
    return stores(checked + fmt::format("mov.u32 %r1, %i; loop: STORE add.s32 %r1, %r1, {}; "
                                        "setp.lt.s32 %p1, %r1, %n; @%p1 bra loop;",
                                        stride),
                  {{4, 1, 1}, {32, 1, 1}}, n);
  };
  CHECK(is_own(striding(128, 1'000'000)));
  CHECK(striding(128, 1'000'000).span() == ByteRange{0, 4'000'000});
  CHECK_FALSE(is_own(striding(127, 1'000'000)));
  CHECK_FALSE(is_own(striding(129, INT32_MAX)));
}

TEST_CASE("a loop that counts to an exact end must not step over it") {
  const auto counting = [](int step) {
    return stores(
        fmt::format("mul.lo.s32 %r1, %i, 3; mov.u32 %r2, 6; loop: STORE add.s32 %r1, %r1, 1; "
                    "sub.s32 %r2, %r2, {}; setp.ne.s32 %p1, %r2, 0; @%p1 bra loop;",
                    step));
  };
  CHECK(is_own(counting(2)));
  CHECK_FALSE(is_own(counting(4)));
  CHECK_FALSE(is_own(counting(1)));
}

TEST_CASE("launches conflict only where their bytes meet, whatever their shapes") {
  const AccessSet left = stores(checked + "mul.lo.s32 %r1, %i, 10; STORE");
  const AccessSet right = stores("mad.lo.s32 %r1, %i, 10, 9; STORE", {{1, 1, 1}, {64, 1, 1}});
  CHECK_FALSE(may_conflict(left, right));
  CHECK(may_conflict(left, right, 4));
  CHECK(may_conflict(left, right, 1));
  CHECK_FALSE(may_conflict(left, left, 3964));
  CHECK(may_conflict(left, left, 3963));
  CHECK(may_conflict(left, {.reads = true}, 1 << 30));
}

TEST_CASE("an access that the constants rule out counts for nothing") {
  CHECK(stores("setp.gt.s32 %p1, %n, 0; @%p1 bra done; st.u32 [%a], 0;").is_empty());
  CHECK(is_own(stores("setp.eq.s32 %p1, %i, 3; @%p1 st.u32 [%a], 0;")));
  CHECK_FALSE(is_own(stores("setp.ne.s32 %p1, %i, 3; @%p1 st.u32 [%a], 0;")));
}

TEST_CASE("a loop is not counted if some of its rounds differ, or it has two entrances") {
  const std::string start =
      "mul.lo.s32 %r1, %i, 3; mov.u32 %r2, 0; ld.u32 %r3, [%bi]; setp.eq.s32 %p2, %r3, 0;";
  const std::string round = "loop: STORE add.s32 %r1, %r1, 1; add.s32 %r2, %r2, 1;";
  const std::string test = "setp.ge.s32 %p1, %r2, 3; @%p1 bra done;";
  CHECK(is_own(stores(start + round + test + "@%p2 bra loop; bra loop;")));
  CHECK_FALSE(is_own(stores(start + round + test + "@%p2 bra loop; add.s32 %r1, %r1, 1; bra loop;")));
  CHECK_FALSE(is_own(
      stores(start + round + test + "@%p2 bra longer; bra loop; longer: add.s32 %r1, %r1, 1; bra loop;")));
  CHECK_FALSE(is_own(stores(start + round + "@%p2 bra loop;" + test + "bra loop;")));
  CHECK_FALSE(is_own(stores(start + round + "@%p2 bra on;" + test + "bra loop; on: bra loop;")));
  CHECK_FALSE(is_own(stores(start + round + "@!%p2 bra on; bra loop; on:" + test + "bra loop;")));
  for (const char* sign : {"", "!"}) {
    CHECK_FALSE(is_own(stores(start + fmt::format("@{}%p2 bra side;", sign) +
                              "loop: STORE side: add.s32 %r1, %r1, 1; bra loop;")));
  }
}

TEST_CASE("a negative number is large where it is taken as unsigned") {
  const std::string shifted = "add.s32 %r2, %i, -64; cvt.s64.s32 %d1, %r2;";
  CHECK(is_own(stores(shifted + "setp.gt.s64 %p1, %d1, 100; @%p1 st.u32 [%a], 0;")));
  CHECK_FALSE(is_own(stores(shifted + "setp.gt.u64 %p1, %d1, 100; @%p1 st.u32 [%a], 0;")));
  CHECK_FALSE(is_own(stores(shifted + "setp.lt.u32 %p1, %r2, 0xfffffff0; setp.lt.s32 %p2, %r2, 0;"
                                      "and.pred %p1, %p1, %p2; @%p1 st.u32 [%a], 0;")));
  CHECK_FALSE(
      is_own(stores(shifted + "mul.wide.s32 %d1, %r2, 5; shr.u64 %d1, %d1, 60; setp.eq.s64 %p1, %d1, 15;"
                              "@%p1 st.u32 [%a], 0;")));
}

TEST_CASE("where branches join, only the weaker of their bounds holds") {
  for (const auto& [one, other] : {std::pair(1, 2), std::pair(2, 1)}) {
    CHECK_FALSE(is_own(stores(fmt::format(R"(ld.u32 %r3, [%bi]; setp.eq.s32 %p2, %r3, 0; @%p2 bra other;
        setp.ge.s32 %p1, %i, {}; @%p1 bra done; bra join; other: setp.ge.s32 %p1, %i, {}; @%p1 bra done;
        join: st.u32 [%a], 0;)",
                                          one, other))));
  }
}

TEST_CASE("equal indices in launches of different shapes are not one thread's") {
  const std::string by_thread = "mov.u32 %r1, %thread; STORE";
  const AccessSet narrow = stores(by_thread, {{1, 1, 1}, {32, 1, 1}});
  CHECK(dependence(narrow, narrow) == Dependence::within_threads);
  CHECK(dependence(narrow, stores(by_thread, {{1, 1, 1}, {64, 1, 1}})) == Dependence::across_threads);
}

TEST_CASE("what is proved of random indices holds for the threads that use them") {
  // Each element notes the least and the greatest thread that used it, and the launch its extreme indices.
  const std::string note = R"(
    red.global.min.s32 [%c], %r1; red.global.max.s32 [%c+4], %r1;
    add.s32 %r9, %r1, 512; setp.lt.u32 %p9, %r9, 2048; mad.wide.s32 %d8, %r9, 4, %a; mad.wide.s32 %d9, %r9, 4, %b;
    @%p9 red.global.min.s32 [%d8], %r0; @%p9 red.global.max.s32 [%d9], %r0;)";
  const Launch clear{kernel({"st.u32 [%ai], 0x7fffffff; st.u32 [%bi], 0x80000000; st.u32 [%c], 0x7fffffff;"
                             "st.u32 [%c+4], 0x80000000;"}),
                     {{8, 1, 1}, {256, 1, 1}},
                     usual_launch({}).arguments};
  int proved = 0;
  int own = 0;
  for (unsigned seed = 0; seed < rounds(on_real_gpu() ? 100 : 600); ++seed) {
    std::mt19937 random(seed);
    const Shape shape = random_shape(random);
    const IndexCode code = random_index_code(random, seed % 4 == 0);
    CAPTURE(seed, code("use;"));
    const AccessSet set = first_pointer({kernel({code(store_at_r1)}), shape, clear.arguments});
    const std::vector<std::uint32_t> words = outcome({clear, {kernel({code(note)}), shape, clear.arguments}});
    const std::span noted(reinterpret_cast<const std::int32_t*>(words.data()), words.size());
    const std::int64_t least = noted[2 * array_words];
    const std::int64_t greatest = noted[2 * array_words + 1];
    if (least > greatest) continue;
    REQUIRE_FALSE(set.is_empty());
    if (const auto span = set.span()) REQUIRE((span->first <= 4 * least && 4 * greatest + 4 <= span->second));
    bool is_shared = false;
    for (std::size_t i = 0; i < array_words; ++i) is_shared = is_shared || noted[i] < noted[array_words + i];
    REQUIRE_FALSE((is_shared && is_own(set)));
    own += is_shared ? 0 : 1;
    proved += is_own(set) ? 1 : 0;
  }
  CAPTURE(own);
  CHECK(proved > own * 2 / 3);
}
