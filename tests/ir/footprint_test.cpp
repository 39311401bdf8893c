#include "ir/footprint.hpp"

#include "ir/kernels.hpp"
#include "ir/launches.hpp"

using namespace ptxbind;
using namespace ptxbind::ir;
using namespace ptxbind::test;

namespace {

constexpr Shape line{{4, 1, 1}, {32, 1, 1}};
constexpr Strides floats{4, 0, 0, 128, 0, 0};

Result<std::vector<PointerUse>> uses(const std::string& body, const Shape& shape = line) {
  return footprints(kernel({body, ".shared .u32 tile; .func quit() { exit; }"}),
                    std::vector<Slot>{{0}, {1}, {2}}, shape);
}

const auto shared_between_threads = mentions("may touch what another thread writes");

}  // namespace

TEST_CASE("a footprint is found for each pointer that threads keep apart on") {
  const auto found = granted(uses("ld.f32 %f1, [%b]; ld.f32 %f2, [%ci+4]; st.f32 [%ai], %f1;"));
  CHECK(found[0].own == Footprint{floats, 0, 4});
  CHECK(found[1].access.reads);
  CHECK_FALSE(found[1].own);
  CHECK(found[2].own == Footprint{floats, 4, 8});
}

TEST_CASE("an index may be 64 bits wide, reversed or interleaved") {
  const auto own = [](const std::string& body) { return granted(uses(body))[0].own; };
  CHECK(
      own(R"(mul.wide.u32 %d1, %block, %width; cvt.u64.u32 %d2, %thread; add.s64 %d1, %d1, %d2; shl.b64 %d1, %d1, 2;
               add.s64 %d3, %a, %d1; st.u32 [%d3], 0;)") == Footprint{floats, 0, 4});
  CHECK(own("sub.s32 %r1, 127, %i; mad.wide.s32 %d1, %r1, 1, %a; st.u8 [%d1], 0;") ==
        Footprint{{-1, 0, 0, -32, 0, 0}, 127, 128});
  CHECK(own("mad.wide.s32 %d1, %i, 12, %a; st.u32 [%d1], 0; st.u32 [%d1+8], 0;") ==
        Footprint{{12, 0, 0, 384, 0, 0}, 0, 12});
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

TEST_CASE("footprints combine only where each thread keeps its bytes") {
  const Strides pairs{8, 0, 0, 256, 0, 0};
  CHECK(combine({pairs, 0, 4}, {pairs, 4, 8}, line) == Footprint{pairs, 0, 8});
  CHECK_FALSE(combine({floats, 0, 4}, {floats, 4, 8}, line));
  CHECK_FALSE(combine({floats, 0, 4}, {pairs, 0, 4}, line));
}

TEST_CASE("kernels whose threads cooperate have no footprints") {
  const std::string body = GENERATE("bar.sync 0;", "vote.sync.any.pred %p1, %p2, -1;",
                                    "red.add.u32 [%ai], 1;", "st.shared.u32 [tile], 0;");
  CHECK_THAT(uses(body).reason(), mentions("work together"));
}

TEST_CASE("nor have kernels that fusion cannot follow") {
  CHECK_THAT(uses("st.u32 [tile], 0;").reason(), mentions("shared memory"));
  CHECK_THAT(uses("call quit;").reason(), mentions("cannot follow its exit"));
  CHECK_THAT(uses("trap;").reason(), mentions("cannot follow its trap"));
  CHECK_THAT(uses("ld.u64 %d1, [%a]; st.u32 [%d1], 0;").reason(), mentions("may not come from a pointer"));
  CHECK_THAT(uses("mul.f32 %f1, %s, %s; add.f32 %f2, %f1, %s;").reason(), mentions("may round"));
}
