// Random kernels of random shapes, through the passes that rearrange threads and their accesses.
#include <map>

#include <fmt/core.h>

#include "ir/chooser.hpp"
#include "ir/kernels.hpp"
#include "ir/launches.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

constexpr int plane_words = 640;  // more than any launch here has threads
constexpr int margin_words = 16;

/// A kernel that only reads `a`, anywhere near its own element. Of `b` and `c` it uses its own element in
/// each of two planes, so `c` may be `b`, or a plane further on.
class RandomThreads : Chooser {
 public:
  explicit RandomThreads(unsigned seed) : Chooser(seed) {
    do {
      shape_.block =
          pick<ir::Extents>({{32, 1, 1}, {64, 1, 1}, {24, 1, 1}, {1, 1, 1}, {4, 4, 1}, {8, 3, 1}, {8, 2, 2}});
      shape_.grid = {pick({1U, 3U, 4U, 8U, 9U}), pick({1U, 1U, 2U, 5U}), pick({1U, 1U, 1U, 3U})};
    } while (ir::volume(shape_.block) * ir::volume(shape_.grid) > plane_words - 2 * margin_words);
    kernel_ = kernel({opening() + statements(0) + "add.f32 %f1, %f1, %s; st.global.f32 [%bi], %f1;",
                      ".const .u32 steps[4] = {0, 4, 8, 4};"});
  }

  /// On the three arrays from `first` on.
  Launch launch(std::size_t first) {
    const int threads = static_cast<int>(ir::volume(shape_.block) * ir::volume(shape_.grid));
    const auto pointer = [&](std::size_t index) {
      return array(index) + 4 * (margin_words + pick({0, 0, 0, 1, 2}));
    };
    const std::uint64_t b = pointer(first + 1);
    const std::uint64_t c = pick({pointer(first + 2), pointer(first + 2), b, b + 4 * plane_words});
    return {kernel_, shape_, arguments(pointer(first), b, c, pick({threads, threads - threads / 7}), 1.1F)};
  }

  std::vector<std::string> passes(ir::Tuning& tuning) {
    tuning = {.threads_in_one = pick({2U, 3U, 4U, 4U, 8U}), .registers = 32};
    std::vector<std::string> names;
    for (const char* name : {"bake", "reshape", "hoist", "unroll", "reuse", "group", "coarsen", "vectorize",
                             "read-only", "simplify", "divide"}) {
      if (below(4) != 0) names.emplace_back(name);
    }
    if (below(4) == 0) names.emplace_back(pick({"cap-registers", "dependent-launch", "reverse", "reverse"}));
    tuning.are_adjacent = below(3) != 0;
    return names;
  }

 private:
  /// The threads' places are in %r1 to %r3, and their numbers in %r4 to %r6.
  std::string opening() {
    std::string text;
    for (int axis = 0; axis < 3; ++axis) {
      text += fmt::format(
          "mov.u32 %block, %ctaid.{0}; mov.u32 %width, %ntid.{0}; mov.u32 %thread, %tid.{0};"
          "mad.lo.s32 %r{1}, %block, %width, %thread; mov.u32 %block, %nctaid.{0}; "
          "mul.lo.s32 %r{2}, %block, %width;\n",
          "xyz"[axis], axis + 1, axis + 4);
    }
    text += below(4) == 0 ? "mad.lo.s32 %i, %r3, %r4, %r1; mad.lo.s32 %i, %i, %r5, %r2;"
                          : "mad.lo.s32 %i, %r3, %r5, %r2; mad.lo.s32 %i, %i, %r4, %r1;";
    return text + R"(
      setp.ge.s32 %past, %i, %n; @%past bra done;
      mul.wide.s32 %offset, %i, 4; add.s64 %ai, %a, %offset; add.s64 %bi, %b, %offset; add.s64 %ci, %c, %offset;
      ld.global.f32 %f1, [%ai]; mov.f32 %f2, %s; mov.f32 %f3, %s;
    )";
  }

  std::string statements(int depth) {
    std::string text;
    for (auto count = 1 + below(5); count > 0; --count) text += statement(depth) + "\n";
    return text;
  }

  std::string value() { return pick({"%f1", "%f2", "%f3"}); }

  /// Sets %r7 to the thread's number, by way of a quotient and a remainder, or to something like it.
  std::string index_in_pieces() {
    const int divisor = pick({4, 6, 32});
    return fmt::format(
        "add.s32 %r0, %i, {1}; div.s32 %r7, %r0, {0}; rem.s32 %r0, %r0, {0}; mad.lo.s32 %r7, %r7, {2}, %r0;",
        divisor, pick({0, 0, 1, -1}), divisor - pick({0, 0, 0, 1}));
  }

  /// Sets %p1.
  std::string test() {
    const int threads = static_cast<int>(ir::volume(shape_.block) * ir::volume(shape_.grid));
    return pick<std::string>({fmt::format("setp.gt.f32 %p1, {}, 1.2;", value()),
                              fmt::format("{} setp.{}.s32 %p1, %r7, {};", index_in_pieces(),
                                          pick({"lt", "ge", "ne"}), pick({-1, 0, 1, threads - 1, threads})),
                              "rem.u32 %r7, %i, 11; setp.ne.u32 %p1, %r7, 0;", "setp.lt.u32 %p1, %r1, 21;",
                              "mov.u32 %r7, %tid.x; setp.gt.u32 %p1, %r7, 0;",
                              "ld.global.u32 %r7, [%ai]; and.b32 %r7, %r7, 3; setp.ne.u32 %p1, %r7, 0;"});
  }

  // No operation here makes a NaN, whose bits PTX leaves open.
  std::string statement(int depth) {
    const std::string target = value();
    const std::string own = fmt::format("{}+{}", pick({"%bi", "%ci"}), pick({0, 0, 4 * plane_words}));
    const std::string condition = test();
    const std::string guard = pick<std::string>({"", "", "", condition + "@%p1", condition + "@!%p1"});
    const int label = ++labels_;
    switch (below(depth < 2 ? 16 : 13)) {
      case 0:
      case 1:
        return fmt::format("{} ld.global.f32 {}, [{}];", guard, target, own);
      case 2:
        return fmt::format("{} ld.global{}.f32 {}, [%ai+{}];", guard, pick({"", ".nc"}), target,
                           pick({-4, 4, 16}));
      case 3:
      case 4:
        return fmt::format("{} st.global.f32 [{}], {};", guard, own,
                           pick<std::string>({target, target, "0f3FC00000"}));
      case 5:
      case 6:
        return fmt::format("fma.rn.f32 %f1, %f1, 0.3, {};", target);
      case 7:
        return pick<std::string>({condition + "@!%p1 st.global.f32 [%ci], %s; @!%p1 ret;",
                                  fmt::format("st.global.u8 [{}], {};", own, label)});
      case 8:  // an address that is loaded
        return fmt::format("{}; mul.wide.u32 %d1, %r7, 1; add.s64 %d1, %ai, %d1; ld.global.f32 {}, [%d1];",
                           pick({"ld.global.u32 %r7, [%ai]; and.b32 %r7, %r7, 28",
                                 "and.b32 %r7, %i, 3; mov.u64 %d1, steps; mad.wide.u32 %d1, %r7, 4, %d1; "
                                 "ld.const.u32 %r7, [%d1]"}),
                           target);
      case 9:  // an address that is wild wherever the load is skipped
        return fmt::format(
            "{0} selp.b64 %d1, 0, 0x100000000, %p1; add.s64 %d1, %ai, %d1; @!%p1 bra skip{1}; "
            "ld.global.f32 {2}, [%d1]; skip{1}:",
            condition, label, target);
      case 10:  // an address that a branch chooses
        return fmt::format(
            "mov.b64 %d1, %ai; {0} @%p1 bra skip{1}; mov.b64 %d1, %bi; skip{1}: ld.global.f32 {2}, [%d1];",
            condition, label, target);
      case 11:
        return fmt::format("mov.u32 %r7, %{}.{}; cvt.rn.f32.u32 %f4, %r7; fma.rn.f32 %f1, %f4, 0.01, %f1;",
                           pick({"tid", "ntid", "ctaid", "nctaid"}), pick({'x', 'y', 'z'}));
      case 12:
        if (below(2) == 0)
          return fmt::format("{} mad.wide.s32 %d1, %r7, 4, %a; ld.global.f32 {}, [%d1];", index_in_pieces(),
                             target);
        return fmt::format(
            "cvt.s64.s32 %d1, %i; add.s64 %d1, %a, %d1; ld.global.{}8 %r7, [%d1];"
            "cvt.rn.f32.s32 %f4, %r7; fma.rn.f32 %f1, %f4, 0.001, %f1;",
            pick({'s', 'u'}));
      case 13:
        return fmt::format("{0} @!%p1 bra skip{1};\n{2} skip{1}:", condition, label, statements(depth + 1));
      case 14: {
        const std::string first = statements(depth + 1);
        return fmt::format("{0} @%p1 bra other{1};\n{2} bra skip{1}; other{1}:\n{3} skip{1}:", condition,
                           label, first, statements(depth + 1));
      }
      default:
        return fmt::format(
            "mov.u32 %r{0}, 0; loop{1}:\n{2} add.u32 %r{0}, %r{0}, 1; setp.lt.u32 %p2, %r{0}, 2; "
            "@%p2 bra loop{1};",
            8 + depth, label, statements(depth + 1));
    }
  }

  ir::Shape shape_;
  ir::Module kernel_;
  int labels_ = 0;
};

}  // namespace

TEST_CASE("random kernels give the same bits when their threads and accesses are rearranged") {
  const unsigned rounds = on_real_gpu() ? 150 : 600;  // the driver compiles every kernel
  std::map<std::string, unsigned> seen;
  for (unsigned seed = 0; seed < rounds; ++seed) {
    CAPTURE(seed);
    RandomThreads random(seed);
    std::vector<Launch> plain{random.launch(0)};
    if (seed % 4 == 0) plain.push_back(random.launch(3));  // merged, and with aliasing of its own
    std::vector<std::vector<Launch>> chains;
    chains.reserve(plain.size());
    for (const Launch& launch : plain) chains.push_back({seed % 3 == 0 ? launch : steady(launch)});
    ir::Tuning tuning;
    const std::vector<std::string> passes = random.passes(tuning);
    const ir::Result<Launch> launch = rewritten(chains, passes, ir::Signal::early, tuning);
    if (!launch) {
      CHECK_THAT(launch.reason(),
                 mentions("too long") || mentions("non-coherent") || mentions("another writes"));
      continue;
    }
    check_same_outcome(plain, {*launch});
    seen["another block"] += launch->shape.block != plain[0].shape.block ? 1 : 0;
    seen["fewer blocks"] += ir::volume(launch->shape.grid) < ir::volume(plain[0].shape.grid) ? 1 : 0;
    for (const char* text : {"ld.global.nc.f32", "ld.global.v4.f32", "st.global.v4.f32", "st.global.v2.f32"})
      seen[text] += occurrences(launch->kernel, text) > 0 ? 1 : 0;
  }
  for (const auto& [what, count] : seen) {
    CAPTURE(what);
    CHECK(count >= rounds / 100);
  }
}

TEST_CASE("a row of threads that reads a stencil does the same work in tiles") {
  const int row = GENERATE(256, 271, 272, 352);
  const auto block = GENERATE(96U, 256U);
  const std::uint32_t blocks = 6000 / block + 1;
  // Adding to each byte shows a thread that runs twice.
  const ir::Module stencil = kernel({fmt::format(
      "cvt.u64.u32 %d1, %i; add.s64 %d2, %a, %d1; add.s64 %d3, %b, %d1; ld.global.u8 %r1, [%d2];"
      "ld.global.u8 %r2, [%d2+{}]; ld.global.u8 %r3, [%d3]; mov.u32 %r4, %tid.x; add.u32 %r1, %r1, %r2;"
      "mad.lo.u32 %r1, %r4, 3, %r1; add.u32 %r3, %r3, %r1; st.global.u8 [%d3], %r3;",
      row)});
  const Launch plain{
      stencil, {{blocks, 1, 1}, {block, 1, 1}}, arguments(array(0), array(1), array(2), 0, 0.F)};
  const Launch folded = granted(rewritten({{plain}}, {"reshape", "coarsen", "simplify"}, ir::Signal::early,
                                          {.threads_in_one = GENERATE(1U, 2U)}));
  CHECK(folded.shape.block[1] > 1);
  check_same_outcome({plain}, {folded});
}

TEST_CASE("no index is taken from a value that only some threads have set") {
  // Every thread multiplies, and those without a row drop the product.
  const Launch plain = steady(usual_launch(checked_kernel(R"(
      and.b32 %r1, %i, 1; setp.eq.u32 %p1, %r1, 0; @%p1 bra skip;
      shr.u32 %r2, %i, 3;
    skip:
      shl.b32 %r3, %r2, 3; selp.b32 %r4, %i, %r3, %p1; mad.wide.u32 %d1, %r4, 4, %a; ld.global.f32 %f1, [%d1];
      and.b32 %r5, %i, 7; sub.s32 %r5, %i, %r5; mad.wide.u32 %d2, %r5, 4, %a; ld.global.f32 %f2, [%d2];
      add.f32 %f1, %f1, %f2; st.global.f32 [%bi], %f1;)")));
  check_same_outcome({plain}, {granted(rewritten({{plain}}, {"bake", "simplify"}))});
}

TEST_CASE("no load is moved or marked where the pointers may reach anything") {
  ir::Stage stage = stage_of(usual_launch(
      checked_kernel("st.global.f32 [%ai], %s; ld.global.f32 %f1, [%bi]; st.global.f32 [%ci], %f1;")));
  stage.is_aliasing_known = GENERATE(true, false);
  const std::string log =
      to_string(granted(ir::rewrite({.chains = {{stage}}}, {{"hoist", "read-only"}})).log);
  CHECK((log.find("loads issued first") != std::string::npos) == stage.is_aliasing_known);
  CHECK((log.find("read-only loads") != std::string::npos) == stage.is_aliasing_known);
}

TEST_CASE("two loads that are neighbours only within a branch keep their own addresses outside it") {
  const Launch plain = usual_launch(checked_kernel(R"(
      mov.f32 %f1, %s; setp.ge.u32 %p1, %i, 32; @%p1 bra skip;
      min.u32 %r1, %i, 31; mad.wide.u32 %d1, %r1, 8, %a; ld.global.f32 %f1, [%d1];
    skip:
      mad.wide.u32 %d2, %i, 8, %a; ld.global.f32 %f2, [%d2+4]; add.f32 %f1, %f1, %f2; st.global.f32 [%bi], %f1;)"));
  const Launch vectorized = granted(rewritten({{plain}}, {"vectorize"}));
  CHECK(occurrences(vectorized.kernel, "ld.global.v2") == 1);
  check_same_outcome({plain}, {vectorized});
}
