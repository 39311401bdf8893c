#include "ir/kernels.hpp"
#include "ir/launches.hpp"
#include "ir/passes/stacking.hpp"

using namespace ptxbind;
using namespace ptxbind::ir;
using namespace ptxbind::test;

namespace {

using Grids = std::vector<Extents>;

// Each block adds a number made of all that it sees to its own word, so one that runs twice shows too.
Module reporting_kernel() {
  return module_of(R"(.visible .entry k(.param .u8 tag, .param .align 8 .b8 s[16]) {
    .reg .b32 x<3>, n<3>, block, word, old; .reg .b64 p, q;
    mov.u32 x0, %ctaid.x; mov.u32 x1, %ctaid.y; mov.u32 x2, %ctaid.z;
    mov.u32 n0, %nctaid.x; mov.u32 n1, %nctaid.y; mov.u32 n2, %nctaid.z;
    mad.lo.u32 block, x2, n1, x1; mad.lo.u32 block, block, n0, x0;
    ld.param.u8 word, [tag];
    mad.lo.u32 word, word, 16, n0; mad.lo.u32 word, word, 16, n1; mad.lo.u32 word, word, 16, n2;
    mov.b64 q, s; ld.param.u64 p, [q+8]; mad.wide.u32 p, block, 4, p;
    red.add.u32 [p], word;
    ret; })");
}

Result<Launch> merged(const std::vector<Launch>& launches) {
  std::vector<std::vector<Launch>> chains;
  chains.reserve(launches.size());
  for (const Launch& launch : launches) chains.push_back({launch});
  return rewritten(chains);
}

std::string refusal(const KernelParts& parts, std::size_t count = 2) {
  return merged(std::vector(count, usual_launch(kernel(parts)))).reason();
}

}  // namespace

TEST_CASE("each merged launch sees its own arguments and grid") {
  const Grids grids =
      GENERATE(Grids{{4, 3, 1}, {4, 3, 1}, {4, 3, 1}}, Grids{{2, 1, 3}, {2, 1, 3}},
               Grids{{2, 3, 4}, {2, 3, 4}, {2, 3, 4}}, Grids{{9, 1, 1}, {1, 1, 1}, {4, 1, 1}},
               Grids{{3, 2, 1}, {2, 3, 1}}, Grids{{5, 2, 3}, {1, 4, 2}, {2, 2, 7}, {1, 1, 1}});
  std::vector<Launch> plain;
  for (const Extents& grid : grids) {
    const auto tag = static_cast<std::uint8_t>(plain.size() + 1);
    plain.push_back(
        {reporting_kernel(), {grid, {2, 1, 1}}, arguments(tag, std::array<std::uint64_t, 2>{0, array(tag)})});
  }
  check_same_outcome(plain, {granted(merged(plain))});
}

TEST_CASE("merged blocks keep their shared memory and barriers") {
  const Module reverse = kernel(
      {R"(mov.u32 %r1, tile; mad.lo.u32 %r2, %thread, 4, %r1; ld.f32 %f1, [%ai]; st.shared.f32 [%r2], %f1;
                                    bar.sync 0; mad.lo.s32 %r3, %thread, -4, %r1; ld.shared.f32 %f2, [%r3+252]; st.f32 [%ai], %f2;)",
       ".shared .f32 tile[64];"});
  const std::vector<Launch> plain{
      {reverse, {{3, 1, 1}, {64, 1, 1}}, arguments(array(0), array(0), array(0), 0, 0.0F)},
      {reverse, {{2, 1, 1}, {64, 1, 1}}, arguments(array(1), array(1), array(1), 0, 0.0F)}};
  check_same_outcome(plain, {granted(merged(plain))});
}

TEST_CASE("equal grids stack with no table and no idle block") {
  const StackedGrids stacked = granted(stack_grids(Grids{{100, 7, 1}, {100, 7, 1}, {100, 7, 1}}));
  CHECK(stacked.grid == Extents{100, 7, 3});
  CHECK(stacked.table.empty());
  const Module module = granted(merged(std::vector(3, usual_launch(kernel({}))))).kernel;
  CHECK(occurrences(module, "grids") == 0);
  CHECK(occurrences(module, "setp") + occurrences(module, ".local") == 0);
}

TEST_CASE("grids stack only within the limits and without much waste") {
  CHECK(granted(stack_grids(Grids{{1'000'000, 1, 1}, {1, 1, 1}})).grid == Extents{1'000'001, 1, 1});
  CHECK(granted(stack_grids(Grids{{2, 2, 65535}, {2, 2, 65535}})).grid == Extents{2, 4, 65535});
  CHECK(stack_grids(Grids{{0x7fffffff, 65535, 65535}, {1, 1, 1}}).reason() == "the grids do not fit in one");
  CHECK_THAT(stack_grids(Grids{{5000, 1, 1}, {1, 5000, 1}}).reason(), mentions("idle"));
}

TEST_CASE("merging refuses a kernel that could tell") {
  CHECK_THAT(refusal({"mov.u64 %d1, %gridid;"}), mentions("it reads %gridid"));
  CHECK_THAT(refusal({"mov.u32 %r1, %envreg1;"}), mentions("it reads %envreg1"));
  CHECK_THAT(refusal({"barrier.cluster.arrive;"}), mentions("barrier.cluster"));
  CHECK(refusal({.directives = ".reqnctapercluster 2"}) == "it is declared with .reqnctapercluster");
  CHECK_THAT(refusal({"call f;", ".func f() { .reg .b32 r; mov.u32 r, %ctaid.z; }"}),
             mentions("it calls reads %ctaid.z"));
  CHECK_THAT(refusal({"mov.v4.u32 {%r1, %r2, %r3, %r4}, %nctaid;"}), mentions("it reads %nctaid"));
  CHECK_THAT(refusal({"mov.u16 %h1, %nctaid.x;"}), mentions("unusual form"));
  CHECK_THAT(refusal({"st.u32 [%ai], 0;"}), mentions("a buffer that another uses"));
  CHECK_THAT(refusal({"cvta.param.u64 %d1, a;"}), mentions("takes the address of an argument"));
  CHECK_THAT(refusal({"mul.f32 %f1, %s, %s; add.f32 %f2, %f1, %s;"}), mentions("may round"));
  CHECK(refusal({}, 127).empty());
  CHECK_THAT(refusal({}, 129), mentions("4096 bytes"));
}
