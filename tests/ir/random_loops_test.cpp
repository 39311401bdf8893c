// Random loops whose loads and stores may meet in one round or in a later one, through unroll and group.
#include <fmt/core.h>

#include "ir/chooser.hpp"
#include "ir/kernels.hpp"
#include "ir/launches.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

constexpr int looping_threads = 16;
constexpr int words_of_a_thread = 120;

/// Each thread walks along a row of its own in `a`, `b` and `c`, any two of which may be one array.
class RandomLoops : Chooser {
 public:
  explicit RandomLoops(unsigned seed) : Chooser(seed) {}

  Launch launch() {
    std::string text = fmt::format(
        "mad.lo.s32 %r1, %i, {}, 8; mad.wide.s32 %ai, %r1, 4, %a; mad.wide.s32 %bi, %r1, 4, %b;"
        "mad.wide.s32 %ci, %r1, 4, %c; mov.f32 %f1, %s; mov.f32 %f2, %s; mov.f32 %f3, 0f3F000000;\n",
        words_of_a_thread);
    for (unsigned count = 1 + below(2); count > 0; --count) text += pick({0, 0, 0, 1}) == 0 ? loop() : nest();
    text += "add.f32 %f1, %f1, %f2; add.f32 %f1, %f1, %f3; st.global.f32 [%ci+-32], %f1;";
    const std::uint64_t b = pick({array(1), array(1), array(0), array(0) + 4});
    const std::uint64_t c = pick({array(2), array(2), b, b + 8});
    return {kernel({text}),
            {{2, 1, 1}, {looping_threads / 2, 1, 1}},
            arguments(array(0), b, c, pick({1, 2, 7, 8, 9, 16, 23}), 1.1F)};
  }

  std::vector<std::string> passes(ir::Tuning& tuning) {
    tuning = {.threads_in_one = 2, .early_registers = pick({4U, 16U, 64U})};
    std::vector<std::string> names{"unroll", "group"};
    for (const char* name : {"bake", "prune", "hoist", "reuse", "read-only"}) {
      if (below(2) == 0) names.emplace_back(name);
    }
    return names;
  }

 private:
  std::string nest() {
    const int label = ++labels_;
    return fmt::format(
        "mov.u32 %r9, 0; outer{0}:\n{1} add.u32 %r9, %r9, 1; setp.lt.u32 %p3, %r9, 2; @%p3 bra outer{0};\n",
        label, loop());
  }

  /// %r2 counts the rounds, %r3 is an index that moves with it, and %d3 a pointer that does.
  std::string loop() {
    const int label = ++labels_;
    const int step = pick({1, 1, 2, 0});
    std::string text = pick<std::string>({"mov.u32 %r4, %n;", "add.u32 %r4, %i, 1;", "mov.u32 %r4, 8;"});
    text += fmt::format("mov.u32 %r2, 0; mov.u32 %r3, %r1; mov.b64 %d3, %bi; loop{}:\n", label);
    for (unsigned count = 2 + below(5); count > 0; --count) text += statement() + "\n";
    text += fmt::format("add.u32 %r2, %r2, 1; add.s32 %r3, %r3, {}; add.s64 %d3, %d3, {};", step, 4 * step);
    text += pick<std::string>({"setp.lt.u32 %p2, %r2, %r4;", "setp.ne.u32 %p2, %r2, %r4;",
                               "setp.lt.u32 %p2, %r2, %r4; setp.lt.and.f32 %p2, %f2, 1.9, %p2;"});
    text += below(6) == 0 ? fmt::format("not.pred %p2, %p2; @!%p2 bra loop{};", label)
                          : fmt::format("@%p2 bra loop{};", label);
    return text + "cvt.rn.f32.u32 %f4, %r3; fma.rn.f32 %f1, %f4, 0.001, %f1;\n";
  }

  /// Sets %d1.
  std::string address() {
    const char* pointer = pick({"%a", "%b", "%c"});
    return pick<std::string>(
        {"mov.b64 %d1, %d3;", "mov.b64 %d1, %ci;", fmt::format("mad.wide.s32 %d1, %r3, 4, {};", pointer),
         fmt::format("cvt.s64.s32 %d1, %r3; shl.b64 %d1, %d1, 2; add.s64 %d1, {}, %d1;", pointer),
         fmt::format("sub.s32 %r5, %r3, 1; mul.wide.s32 %d1, %r5, 4; add.s64 %d1, %d1, {};", pointer),
         "and.b32 %r5, %r2, 1; mad.wide.u32 %d1, %r5, 4, %d3;"});
  }

  // No operation here makes a NaN, whose bits PTX leaves open.
  std::string statement() {
    const std::string value = pick({"%f1", "%f2", "%f3"});
    const std::string place = address();
    const int offset = pick({0, 0, 4, -4, 8});
    const char* guard = pick({"", "", "", "and.b32 %r6, %r2, 3; setp.ne.u32 %p1, %r6, 0; @%p1"});
    switch (below(11)) {
      case 0:
      case 1:
      case 2:
        return fmt::format("{} {} ld.global.f32 {}, [%d1+{}]; fma.rn.f32 %f1, %f1, 0.3, {};", place, guard,
                           value, offset, value);
      case 3:
      case 4:
      case 5:
        return fmt::format("{} {} st.global.f32 [%d1+{}], {};", place, guard, offset, value);
      case 6:
        return fmt::format("{} st.global.u8 [%d1+{}], %r2;", place, offset + pick({0, 1}));
      case 7:  // an address that is loaded
        return place +
               "ld.global.u32 %r5, [%d1]; and.b32 %r5, %r5, 3; mad.wide.u32 %d1, %r5, 4, %ai;"
               "ld.global.f32 %f2, [%d1];";
      case 8:
      case 9:  // a sum in memory
        return fmt::format(
            "ld.global.f32 %f4, [{0}]; fma.rn.f32 %f4, %f4, 0.5, {1}; {2} st.global.f32 [{0}], %f4;",
            pick({"%bi", "%ci", "%ci+4"}), value, guard);
      default:  // an address that is wild in the round after the last
        return "setp.lt.u32 %p1, %r2, %r4; selp.b64 %d1, 0, 0x100000000, %p1; add.s64 %d1, %ai, %d1;"
               "ld.global.f32 %f3, [%d1];";
    }
  }

  int labels_ = 0;
};

}  // namespace

TEST_CASE("random loops give the same bits when they are unrolled and their loads are grouped") {
  const unsigned seeds = rounds(on_real_gpu() ? 100 : 500);
  unsigned unrolled = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    RandomLoops random(seed);
    const Launch plain = random.launch();
    ir::Tuning tuning;
    const std::vector<std::string> passes = random.passes(tuning);
    const Launch launch = granted(rewritten({{steady(plain)}}, passes, ir::Signal::early, tuning));
    check_same_outcome({plain}, {launch});
    unrolled += occurrences(launch.kernel, "ld.global") > occurrences(plain.kernel, "ld.global") ? 1 : 0;
  }
  CHECK(unrolled >= seeds / 5);
}
