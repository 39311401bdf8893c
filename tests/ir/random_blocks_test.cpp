// Random kernels whose threads work together, with several of their blocks in one.
#include <fmt/core.h>

#include "ir/chooser.hpp"
#include "ir/kernels.hpp"
#include "ir/launches.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

/// A kernel that reads `a`, passes values round its block, and updates its block's part of `b`.
class RandomBlocks : Chooser {
 public:
  explicit RandomBlocks(unsigned seed) : Chooser(seed) {}

  Launch launch() {
    const ir::Shape shape{{pick({2U, 4U, 5U, 7U}), pick({1U, 1U, 3U}), 1}, {64, 1, 1}};
    std::string text = R"(
      mov.u32 %r1, %ctaid.y; mov.u32 %r2, %nctaid.x; mad.lo.s32 %block, %r1, %r2, %block;
      mad.lo.s32 %i, %block, 64, %thread; mad.wide.s32 %ai, %i, 4, %a; mad.wide.s32 %bi, %i, 4, %b;
      .shared .f32 own[64]; mov.u32 %r1, own; mov.u32 %r2, common; ld.global.f32 %f1, [%ai];
    )";
    text += statements(0);
    text += below(3) == 0 ? tree() : "st.global.f32 [%bi], %f1;";
    return {kernel({text, ".shared .f32 common[64];"}), shape,
            arguments(array(0), array(1), array(2), pick({1, 2, 3}), 1.1F)};
  }

  std::vector<std::string> passes(ir::Tuning& tuning) {
    tuning = {.threads_in_one = pick({2U, 3U, 4U})};
    std::vector<std::string> names{"coarsen"};
    for (const char* name : {"bake", "hoist", "group", "read-only", "reverse"}) {
      if (below(2) == 0) names.emplace_back(name);
    }
    if (has_tree_ && !has_barrier_) names.insert(names.end(), {"bake", "tree"});
    return names;
  }

  /// Some threads of a block leave, and the others go on to a barrier.
  bool parts_before_barrier() const { return parts_before_barrier_; }

 private:
  std::string statements(int depth) {
    std::string text;
    for (unsigned count = 1 + below(3); count > 0; --count) text += statement(depth) + "\n";
    return text;
  }

  std::string barrier() {
    parts_before_barrier_ |= has_parted_;
    return "bar.sync 0;";
  }

  /// Sets %p1 alike in all the threads of a block.
  std::string common_test() {
    return pick<std::string>({"and.b32 %r3, %block, 3; setp.eq.u32 %p1, %r3, 1;", "setp.lt.u32 %p1, %n, 2;"});
  }

  /// Sets %p1 in a block's second warp alone.
  std::string parting_test() {
    const int label = ++labels_;
    return pick<std::string>(
        {"setp.ge.u32 %p1, %thread, 32;",
         fmt::format(
             "mov.u32 %r3, 0; setp.lt.u32 %p1, %thread, 32; @%p1 bra skip{0}; mov.u32 %r3, 1; skip{0}:"
             "setp.eq.u32 %p1, %r3, 1;",
             label),
         fmt::format("mov.u32 %r3, 0; again{0}: add.u32 %r3, %r3, 1; setp.le.u32 %p1, %r3, %thread;"
                     "@%p1 bra again{0}; setp.gt.u32 %p1, %r3, 32;",
                     label)});
  }

  std::string exchange() {
    has_barrier_ = true;
    return fmt::format(
        "mad.lo.u32 %r4, %thread, 4, {0}; st.shared.f32 [%r4], %f1; {1} xor.b32 %r4, %thread, {2};"
        "mad.lo.u32 %r4, %r4, 4, {0}; ld.shared.f32 %f2, [%r4]; fma.rn.f32 %f1, %f1, 0.3, %f2; {1}",
        pick({"%r1", "%r2"}), barrier(), has_parted_ ? 5 : pick({1, 37, 63}));
  }

  std::string tree() {
    has_tree_ = true;
    std::string text = "mad.lo.u32 %r4, %thread, 4, %r1; st.shared.f32 [%r4], %f1;";
    for (int half = 32; half > 0; half /= 2) {
      text += fmt::format(
          "{0} setp.ge.u32 %p1, %thread, {1}; @%p1 bra level{1}; ld.shared.f32 %f2, [%r4];"
          "ld.shared.f32 %f3, [%r4+{2}]; add.f32 %f2, %f2, %f3; st.shared.f32 [%r4], %f2; level{1}:\n",
          barrier(), half, 4 * half);
    }
    return text +
           "setp.ne.u32 %p1, %thread, 0; @%p1 ret; ld.shared.f32 %f2, [%r4]; st.global.f32 [%bi], %f2;";
  }

  std::string statement(int depth) {
    const int label = ++labels_;
    switch (below(depth == 0 ? 9 : 5)) {
      case 0:
      case 1:
        return exchange();
      case 2:
        has_barrier_ = true;
        parts_before_barrier_ |= has_parted_;
        return "mov.b32 %r4, %f1; shfl.sync.bfly.b32 %r4, %r4, 3, 31, -1; "
               "mov.b32 %f2, %r4; add.f32 %f1, %f1, %f2;";
      case 3:  // through the block's part of `b`
        has_barrier_ = true;
        return fmt::format(
            "st.global.f32 [%bi], %f1; {0} xor.b32 %r4, %thread, 9; and.b32 %r4, %r4, 63;"
            "mad.lo.s32 %r4, %block, 64, %r4; mad.wide.s32 %d1, %r4, 4, %b; ld.global.f32 %f1, [%d1]; {0}",
            barrier());
      case 4:
        return fmt::format(
            "setp.gt.f32 %p1, %f1, 1.5; @%p1 bra skip{0}; ld.global.f32 %f2, [%ai+4];"
            "add.f32 %f1, %f1, %f2; skip{0}:",
            label);
      case 5:
        has_barrier_ = true;
        return common_test() + "@%p1 st.global.f32 [%bi], %s; @%p1 ret;";
      case 6:
        has_barrier_ = has_parted_ = true;
        return parting_test() + "@%p1 st.global.f32 [%bi], %s; @%p1 ret;";
      case 7: {
        const std::string test = common_test();
        return fmt::format("{0} @%p1 bra skip{1};\n{2} skip{1}:", test, label, statements(1));
      }
      default:
        return fmt::format(
            "mov.u32 %r8, 0; loop{0}:\n{1} add.u32 %r8, %r8, 1; setp.lt.u32 %p2, %r8, %n; @%p2 bra loop{0};",
            label, statements(1));
    }
  }

  int labels_ = 0;
  bool has_tree_ = false;
  bool has_barrier_ = false;  // or anything else before the tree that the tree pass would refuse
  bool has_parted_ = false;
  bool parts_before_barrier_ = false;
};

}  // namespace

TEST_CASE("random blocks give the same bits several in one, unless their threads part before a barrier") {
  const unsigned seeds = rounds(on_real_gpu() ? 100 : 400);
  unsigned refused = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    RandomBlocks random(seed);
    const Launch plain = random.launch();
    ir::Tuning tuning;
    const std::vector<std::string> passes = random.passes(tuning);
    const ir::Result<Launch> launch = rewritten({{plain}}, passes, ir::Signal::early, tuning);
    if (random.parts_before_barrier()) {
      ++refused;
      CHECK_THAT(launch.reason(), mentions("some threads of a block may not get to"));
    } else {
      check_same_outcome({plain}, {granted(launch)});
    }
  }
  CHECK(refused >= seeds / 20);
  CHECK(refused <= seeds / 2);
}
