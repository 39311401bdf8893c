#include "base/files.hpp"
#include "base/process.hpp"
#include "ir/extract.hpp"
#include "ir/kernels.hpp"
#include "ir/launches.hpp"
#include "ir/ssa/lift.hpp"
#include "ir/syntax/parse.hpp"
#include "ir/syntax/print.hpp"

using namespace ptxbind;
using namespace ptxbind::ir;
using namespace ptxbind::test;

namespace {

// `body` on the arrays a and b, for the first n of 128 threads.
Launch stage(const std::string& body, std::size_t a, std::size_t b, int n = 100,
             const std::string& before = {}) {
  return {checked_kernel(body, before),
          {{4, 1, 1}, {32, 1, 1}},
          arguments(array(a), array(b), array(11), n, 1.25F)};
}

Launch combining(const std::string& opcode, std::size_t a, std::size_t b, int n = 100) {
  return stage("ld.global.f32 %f1, [%ai]; ld.global.nc.f32 %f2, [%bi]; " + opcode +
                   " %f3, %f1, %f2; st.global.f32 [%ai], %f3;",
               a, b, n);
}

Launch check_fused(const std::vector<Launch>& plain) {
  Launch one = granted(fused(plain));
  check_same_outcome(plain, {one});
  CHECK(occurrences(one.kernel, ".nc") == 0);
  return one;
}

}  // namespace

TEST_CASE("a chain in place loads each array once, stores once and rounds at every seam") {
  std::vector<Launch> plain;
  plain.reserve(8);
  for (int i = 0; i < 8; ++i) plain.push_back(steady(combining(i % 2 == 0 ? "mul.f32" : "add.f32", 0, 1)));
  const Launch one = check_fused(plain);
  CHECK(occurrences(one.kernel, "ld.global") == 2);
  CHECK(occurrences(one.kernel, "st.global") == 1);
  CHECK(occurrences(one.kernel, "mul.rn.f32") + occurrences(one.kernel, "add.rn.f32") == 8);
  CHECK(occurrences(one.kernel, "@") == 1);
  CHECK(one.arguments.size() == 3);
}

TEST_CASE("stages may stop at different counts") {
  std::vector<Launch> plain{combining("add.f32", 0, 1, 40), combining("mul.f32", 1, 0, 128),
                            combining("sub.f32", 0, 0, 7), combining("add.f32", 2, 0, 90),
                            combining("add.f32", 2, 1, 0)};
  check_fused(plain);
  for (Launch& launch : plain) launch = steady(launch);
  check_fused(plain);
}

TEST_CASE("baked counts share a bounds check however it is spelled") {
  Launch fill = stage("", 0, 0);
  fill.kernel =
      kernel({"cvt.u64.u32 %d1, %i; setp.le.u64 %p1, %d1, 99; @!%p1 ret; st.global.f32 [%ai], %s;"});
  const Launch one = check_fused({fill, steady(combining("add.f32", 1, 0))});
  CHECK(occurrences(one.kernel, "@") == 1);
  CHECK(occurrences(one.kernel, "ld.global") == 1);
}

TEST_CASE("a bounds check that no thread fails is dropped") {
  const Launch whole = steady(combining("add.f32", 0, 1, 128));
  CHECK(occurrences(check_fused({whole, whole}).kernel, "@") == 0);
}

TEST_CASE("a store that only some threads make leaves the others' elements alone") {
  const std::string some =
      "ld.f32 %f1, [%bi]; setp.gt.f32 %p1, %f1, %s; @%p1 st.f32 [%ai], 0.1; @!%p1 ret; st.f32 [%bi], %s;";
  check_fused({stage(some, 0, 1), combining("add.f32", 2, 0), stage(some, 3, 2)});
}

TEST_CASE("narrow, wide and vector elements are forwarded") {
  const std::string bytes =
      "mad.wide.s32 %d1, %i, 1, %a; ld.s8 %r1, [%d1]; st.u32 [%bi], %r1; add.s32 %r1, %r1, 77; "
      "st.u8 [%d1], %r1;";
  check_fused({stage(bytes, 0, 1), stage(bytes, 0, 2)});
  const std::string widening = "ld.s32 %d1, [%ai]; not.b64 %d2, %d1; shr.u64 %d3, %d2, 9; st.u32 [%ai], %d3;";
  check_fused({stage(widening, 0, 1), stage(widening, 0, 1)});
  const std::string turn =
      "mad.wide.s32 %d1, %i, 16, %a; ld.v4.f32 {%f1, %f2, %f3, %f4}, [%d1]; "
      "st.v4.f32 [%d1], {%f2, %f3, %f4, %f1};";
  CHECK(occurrences(check_fused(std::vector(2, steady(stage(turn, 0, 1)))).kernel, "ld.global.v4") == 1);
}

TEST_CASE("an element that is also used in parts stays in memory") {
  check_fused({combining("add.f32", 0, 1), stage("st.u8 [%ai+1], 7;", 0, 0), combining("mul.f32", 2, 0)});
}

TEST_CASE("arrays that the run only reads may be read anywhere") {
  const std::string gather = R"(rem.s32 %r1, %i, 7; mad.wide.s32 %d1, %r1, 4, %b; ld.global.nc.f32 %f1, [%d1];
                                ld.f32 %f2, [%b]; ld.f32 %f3, [%bi+4]; fma.rn.f32 %f4, %f1, %f2, %f3; st.f32 [%ai], %f4;)";
  check_fused({stage(gather, 0, 1), combining("add.f32", 0, 1)});
  CHECK_THAT(fused({combining("add.f32", 1, 2), stage(gather, 0, 1)}).reason(),
             mentions("an element that another thread writes"));
  CHECK_THAT(fused({stage(gather, 0, 1), combining("add.f32", 1, 2)}).reason(),
             mentions("an element that another thread writes"));
}

TEST_CASE("a stage may branch through a table, or be given a null pointer") {
  const std::string cases =
      R"(and.b32 %r1, %i, 1; table: .branchtargets even, odd; ld.u32 %r2, [%ai]; brx.idx %r1, table;
                               even: add.u32 %r2, %r2, 5; odd: st.u32 [%ai], %r2;)";
  Launch optional =
      stage("setp.eq.u64 %p1, %b, 0; mov.f32 %f1, %s; @!%p1 ld.f32 %f1, [%bi]; st.f32 [%ci], %f1;", 0, 1);
  optional.arguments[1] = arguments(std::uint64_t{0})[0];
  check_fused({steady(stage(cases, 0, 1)), steady(optional), steady(stage(cases, 11, 1))});
}

TEST_CASE("chains are fused and merged at once, if they use their buffers alike") {
  const auto chain = [](std::size_t a, std::size_t b, std::size_t c, int n) {
    return std::vector{steady(combining("mul.f32", a, b, n)), steady(combining("add.f32", c, a, n))};
  };
  const std::vector<std::vector<Launch>> chains{chain(0, 6, 1, 100), chain(2, 6, 3, GENERATE(100, 50)),
                                                chain(4, 6, 5, 100)};
  std::vector<Launch> plain;
  for (const std::vector<Launch>& each : chains) plain.insert(plain.end(), each.begin(), each.end());
  const Launch one = granted(rewritten(chains, {"bake"}));
  CHECK(one.shape.grid == Extents{4, 1, 3});
  check_same_outcome(plain, {one});
  CHECK_THAT(rewritten({chain(0, 6, 1, 100), chain(2, 6, 2, 100)}).reason(), mentions("differently"));
  CHECK_THAT(rewritten({chain(0, 6, 1, 100), chain(2, 1, 3, 100)}).reason(), mentions("that another uses"));
}

TEST_CASE("stages keep their own functions and tables, though the names are the same") {
  const auto adding = [](const std::string& number) {
    return stage("ld.u32 %r1, [%ai]; call (%r2), f, (%r1); st.u32 [%ai], %r2;", 0, 1, 100,
                 ".global .u32 __cudart_t[1] = {" + number + R"(};
                  .func (.reg .b32 y) f(.reg .b32 x) { ld.global.u32 y, [__cudart_t]; add.u32 y, y, x; ret; })");
  };
  check_fused({adding("3"), adding("40")});
}

TEST_CASE("fusion refuses what could change a result") {
  const Launch stale =
      stage("st.global.f32 [%ai], %s; ld.global.nc.f32 %f1, [%bi]; st.global.f32 [%ci], %f1;", 0, 0);
  CHECK_THAT(fused({stale, combining("add.f32", 1, 2)}).reason(), mentions("what it has just written"));
  const Launch shifted = stage("ld.f32 %f1, [%bi+4]; st.f32 [%ai], %f1;", 2, 0);
  CHECK_THAT(fused({combining("add.f32", 0, 1), shifted}).reason(), mentions("another thread writes"));
  CHECK_THAT(fused({stage("bar.sync 0;", 0, 1), shifted}).reason(), mentions("k: its threads work together"));
}

TEST_CASE("the fused kernel takes the newest target of its stages") {
  const auto target = [](const std::string& first, const std::string& second) {
    std::vector<Launch> plain(2, combining("add.f32", 0, 1));
    plain[0].kernel.target = first;
    plain[1].kernel.target = second;
    const auto one = fused(plain);
    return one ? one->kernel.target : one.reason();
  };
  CHECK(target("sm_50", "sm_80") == "sm_80");
  CHECK(target("sm_90a", "sm_90") == "sm_90a");
  CHECK(target("sm_103", "sm_100f") == "sm_100f and sm_103 do not mix");
}

TEST_CASE("six madd2 over three components load everything before they store") {
  NEEDS_SHARED();
  const Module madd2 = reference_kernel("madd2_wrapper.go");
  const Shape shape{{3, 2, 1}, {64, 1, 1}};
  std::vector<Launch> plain;
  for (std::size_t c = 0; c < 3; ++c) {
    plain.push_back({madd2, shape, arguments(array(c), array(c), 0.5F, array(3 + c), 0.5F, 333)});
  }
  for (std::size_t c = 0; c < 3; ++c) {
    plain.push_back({madd2, shape, arguments(array(6 + c), array(6 + c), 1.0F, array(c), 0.01F, 333)});
  }
  for (Launch& launch : plain) launch = steady(launch);
  const Launch one = check_fused(plain);
  CHECK(occurrences(one.kernel, "ld.global") == 9);
  const std::string text = print(one.kernel);
  CHECK(text.rfind("ld.global") < text.find("fma.rn"));
  check_same_outcome(plain, {granted(rewritten({plain}, {"bake", "dependent-launch"}))});
}

TEST_CASE("kernels of elembinop.cu fuse over a launch with six axes") {
  NEEDS_NVCC();
  NEEDS_SHARED();
  const TemporaryDirectory directory;
  const std::string path = directory.path() / "k.ptx";
  REQUIRE(run({nvcc_path(), "-ptx", "-arch=sm_75", shared_path("reference/elembinop.cu"), "-o", path})
              .exit_code == 0);
  const Module whole = parse(read_file(path));
  std::vector<Launch> plain;
  for (const char* name :
       {"mul_vv_f32", "add_vv_f32", "div_vs_f32", "mul_vs_f32", "sub_vv_f32", "gt_vv_f32"}) {
    plain.push_back(steady(
        {granted(extract(Index(whole), name)), {{2, 3, 2}, {4, 2, 3}}, arguments(array(0), array(1), 280)}));
  }
  CHECK(occurrences(check_fused(plain).kernel, "ld.global") == 3);
}

TEST_CASE("no load moves ahead of what may abort the launch") {
  const std::string check = GENERATE("@%p1 trap;", "@%p1 call stop;");
  const Launch guarded =
      usual_launch(kernel({"setp.eq.s32 %p1, %n, 0;" + check + "ld.f32 %f1, [%bi]; st.f32 [%ai], %f1;",
                           ".func stop() { trap; }"}));
  const Launch one = granted(fused({guarded, guarded}));
  check_same_outcome({guarded, guarded}, {one});
  const std::string text = ir::print(one.kernel);
  const std::size_t start = text.find(".entry");
  CHECK(std::min(text.find("trap", start), text.find("call", start)) < text.find("ld.global", start));
}

TEST_CASE("an element that a loop loads in its first round has a register that is set before the loop") {
  // Otherwise ptxas drops the load from some of the loop's unrolled copies.
  const Launch striding = steady(usual_launch(kernel({R"(mov.u32 %r1, %i;
      loop: setp.ge.s32 %p1, %r1, %n; @%p1 bra done;
      ld.global.f32 %f1, [%ai]; ld.global.f32 %f2, [%bi]; add.f32 %f1, %f1, %f2; st.global.f32 [%ai], %f1;
      add.s32 %r1, %r1, 128; bra loop;)"})));
  const Launch one = granted(fused({striding, striding}));
  check_same_outcome({striding, striding}, {one});
  const ir::Program program = granted(ir::lift(one.kernel));
  REQUIRE(occurrences(one.kernel, "@!") > 0);
  for (const ir::Block& block : program.kernel().blocks) {
    for (const ir::Phi& phi : block.phis) {
      for (const ir::Phi::Input& input : phi.inputs)
        CHECK(program.kind(input.value) != ir::ValueInfo::Kind::undefined);
    }
  }
}
