#include "ir/passes/fusion.hpp"

#include "ir/kernels.hpp"
#include "ir/launches.hpp"

using namespace ptxbind;
using namespace ptxbind::ir;
using namespace ptxbind::test;

namespace {

constexpr Shape line{{4, 1, 1}, {32, 1, 1}};
constexpr AxisNumbers floats{4, 0, 0, 128, 0, 0};

Footprint on_line(const AxisNumbers& strides, std::int64_t begin, std::int64_t end) {
  return {{32, 1, 1, 4, 1, 1}, strides, begin, end};
}

Result<std::vector<AccessSet>> uses(const std::string& body, const Shape& shape = line) {
  Launch launch = usual_launch(kernel({body, ".shared .u32 tile; .global .u32 v; .func quit() { exit; }"}));
  launch.shape = shape;
  const Result<Fusable> fusable = as_fusable(stage_of(launch));
  if (!fusable) return fusable.refusal();
  return fusable->pointers;
}

const auto shared_between_threads = mentions("may touch what another thread writes");

}  // namespace

TEST_CASE("a footprint is found for each pointer whose index is bounded") {
  const auto found = granted(uses("ld.f32 %f1, [%b]; ld.f32 %f2, [%ci+4]; st.f32 [%ai], %f1;"));
  CHECK(found[0].footprint == on_line(floats, 0, 4));
  CHECK(found[1].footprint == on_line({}, 0, 4));
  CHECK(found[2].footprint == on_line(floats, 4, 8));
  CHECK_FALSE(granted(uses("ld.u64 %d1, [%b]; add.s64 %d2, %c, %d1; ld.f32 %f1, [%d2];"))[2].footprint);
}

TEST_CASE("an index may be 64 bits wide, reversed, interleaved, or counted by a short loop") {
  const auto own = [](const std::string& body) { return granted(uses(body))[0].footprint; };
  CHECK(
      own(R"(mul.wide.u32 %d1, %block, %width; cvt.u64.u32 %d2, %thread; add.s64 %d1, %d1, %d2; shl.b64 %d1, %d1, 2;
               add.s64 %d3, %a, %d1; st.u32 [%d3], 0;)") == on_line(floats, 0, 4));
  CHECK(own("sub.s32 %r1, 127, %i; mad.wide.s32 %d1, %r1, 1, %a; st.u8 [%d1], 0;") ==
        on_line({-1, 0, 0, -32, 0, 0}, 127, 128));
  const Footprint triples = on_line({12, 0, 0, 384, 0, 0}, 0, 12);
  CHECK(own("mad.wide.s32 %d1, %i, 12, %a; st.u32 [%d1], 0; st.u32 [%d1+8], 0;") == triples);
  const auto looping = [](const std::string& rounds) {
    return R"(mad.wide.s32 %d1, %i, 12, %a; mov.u32 %r1, 0; loop: st.u32 [%d1], 0; add.s64 %d1, %d1, 4;
              add.s32 %r1, %r1, 1; setp.lt.s32 %p1, %r1, )" +
           rounds + "; @%p1 bra loop;";
  };
  CHECK(own(looping("3")) == triples);
  CHECK_THAT(uses(looping("4")).reason(), shared_between_threads);
  CHECK_THAT(uses(looping("%n")).reason(), shared_between_threads);
}

TEST_CASE("a write that two threads might share is refused") {
  CHECK_THAT(uses("st.u32 [%a], 0;").reason(), shared_between_threads);
  CHECK_THAT(uses("ld.u32 %r1, [%ai+4]; st.u32 [%ai], %r1;").reason(), shared_between_threads);
  CHECK_THAT(uses("st.u64 [%ai], 0;").reason(), shared_between_threads);
  CHECK_THAT(uses("mad.wide.s32 %d1, %n, 4, %ai; st.u32 [%d1], 0;").reason(), shared_between_threads);
  CHECK_THAT(uses("selp.b64 %d1, %ai, %bi, %p1; st.u32 [%d1], 0;").reason(), shared_between_threads);
  CHECK_THAT(uses("@%p1 add.s64 %ai, %ai, 4; st.u32 [%ai], 0;").reason(), shared_between_threads);
  CHECK_THAT(uses("loop: st.u32 [%ai], 0; add.s64 %ai, %ai, 512; @%p1 bra loop;").reason(),
             shared_between_threads);
}

TEST_CASE("an index must tell all the threads of the actual launch apart, without overflow") {
  const std::string store = "st.u32 [%ai], 0;";
  CHECK_THAT(uses(store, {{4, 2, 1}, {32, 1, 1}}).reason(), shared_between_threads);
  CHECK_THAT(uses(store, {{4, 1, 1}, {32, 1, 2}}).reason(), shared_between_threads);
  CHECK(uses(store, {{1 << 21, 1, 1}, {1024, 1, 1}}));
  CHECK_THAT(uses(store, {{(1 << 21) + 1, 1, 1}, {1024, 1, 1}}).reason(), shared_between_threads);
}

TEST_CASE("two access sets depend on each other across threads unless each thread keeps its bytes") {
  const auto writing = [](const Footprint& bytes) { return AccessSet{.writes = true, .footprint = bytes}; };
  const auto reading = [](const Footprint& bytes) { return AccessSet{.reads = true, .footprint = bytes}; };
  const AxisNumbers pairs{8, 0, 0, 256, 0, 0};
  CHECK(dependence(writing(on_line(pairs, 0, 4)), reading(on_line(pairs, 4, 8))) ==
        Dependence::within_threads);
  CHECK(dependence(reading(on_line(floats, 0, 4)), reading(on_line(floats, 4, 8))) == Dependence::none);
  CHECK(dependence(writing(on_line(floats, 0, 4)), {}) == Dependence::none);
  for (const AccessSet& other : {reading(on_line(floats, 4, 8)), reading(on_line(pairs, 0, 4)),
                                 AccessSet{.reads = true}, reading({{32, 1, 1, 5, 1, 1}, floats, 0, 4})}) {
    CHECK(dependence(writing(on_line(floats, 0, 4)), other) == Dependence::across_threads);
  }
}

TEST_CASE("slices of one buffer are fused only while they lie apart") {
  const auto add = [](std::uint64_t distance, bool slices_move, Fusion& fusion) {
    Launch copy = usual_launch(checked_kernel("ld.u32 %r1, [%bi]; st.u32 [%ai], %r1;"));
    copy.arguments[1] = arguments(array(0) + distance)[0];
    Stage stage = stage_of(copy);
    if (slices_move) stage.pointers[0].address.reset();
    return fusion.add(stage, granted(as_fusable(stage))).value_or(Refusal{}).kind;
  };
  Fusion fusion;
  CHECK(add(508, false, fusion) == Obstacle::overlap);
  CHECK(add(512, true, fusion) == Obstacle::overlap);
  CHECK(fusion.guards().empty());
  add(512, false, fusion);
  REQUIRE(fusion.guards().size() == 1);
  CHECK(fusion.guards()[0].first.end == 512);
}

TEST_CASE("a chain stops growing before it takes the assembler long") {
  std::string body = "ld.f32 %f1, [%ai];";
  for (int i = 0; i < 100; ++i) body += "div.rn.f32 %f1, %f1, %s;";
  const Stage stage = stage_of(usual_launch(checked_kernel(body + "st.f32 [%ai], %f1;")));
  const Fusable fusable = granted(as_fusable(stage));
  Fusion fusion;
  CHECK_FALSE(fusion.add(stage, fusable));
  CHECK_FALSE(fusion.add(stage, fusable));
  CHECK(fusion.add(stage, fusable).value_or(Refusal{}).kind == Obstacle::size);
}

TEST_CASE("kernels whose threads cooperate are not fused") {
  const std::string body = GENERATE("bar.sync 0;", "vote.sync.any.pred %p1, %p2, -1;",
                                    "red.add.u32 [%ai], 1;", "st.shared.u32 [tile], 0;");
  CHECK_THAT(uses(body).reason(), mentions("work together"));
}

TEST_CASE("nor are kernels that fusion cannot follow") {
  CHECK_THAT(uses("st.u32 [tile], 0;").reason(), mentions("shared memory"));
  CHECK_THAT(uses("call quit;").reason(), mentions("may end the thread"));
  CHECK_THAT(uses("ld.global.u32 %r1, [v];").reason(), mentions("the module variable v"));
  CHECK_THAT(uses("ld.u64 %d1, [%a]; st.u32 [%d1], 0;").reason(), mentions("may not come from a pointer"));
  CHECK_THAT(uses("mul.f32 %f1, %s, %s; add.f32 %f2, %f1, %s;").reason(), mentions("may round"));
}
