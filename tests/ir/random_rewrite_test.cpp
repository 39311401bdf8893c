// Random element-wise kernels, through all the rewrites in turn.
#include <random>

#include <fmt/core.h>

#include "ir/kernels.hpp"
#include "ir/launches.hpp"
#include "ir/random_indices.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

class RandomRun {
 public:
  explicit RandomRun(unsigned seed) : random_(seed) {}

  std::vector<Launch> launches() {
    const int usual_count = pick({100, 128});
    std::vector<Launch> all(2 + random_() % 4);
    for (Launch& launch : all) {
      const int count = random_() % 5 == 0 ? pick({0, 33, 128}) : usual_count;
      launch = {checked_kernel(body()),
                {{4, 1, 1}, {32, 1, 1}},
                arguments(pointer(), pointer(), pointer(), count, 1.1F)};
    }
    all.push_back({checked_kernel("ld.f32 %f1, [%bi]; st.f32 [%ai], %f1;"), all[0].shape,
                   arguments(array(4), pointer(), pointer(), usual_count, 0.0F)});
    return all;
  }

 private:
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  std::uint64_t pointer() { return array(random_() % 4); }
  std::string value() { return pick({"%f1", "%f2", "%f3"}); }

  std::string body() { return "mov.f32 %f1, %s; mov.f32 %f2, %s; mov.f32 %f3, %s;\n" + block(0); }

  std::string block(int depth) {
    std::string text;
    for (auto count = 2 + random_() % 4; count > 0; --count) text += statement(depth) + "\n";
    return text;
  }

  // No operation here makes a NaN, whose bits PTX leaves open.
  std::string statement(int depth) {
    const std::string first = value();
    const std::string second = value();
    const std::string address = pick({"%ai", "%bi", "%ci"});
    const std::string test = fmt::format("setp.gt.f32 %p1, {}, 1.2; ", second);
    const std::string guard = pick<std::string>({"", "", test + "@%p1", test + "@!%p1"});
    const int label = ++labels_;
    switch (random_() % (depth < 2 ? 11 : 9)) {
      case 0:
      case 1:
      case 2:
        return fmt::format("{} ld.global.f32 {}, [{}];", guard, first, address);
      case 3:
      case 4:
      case 5:
        return fmt::format("{} st.global.f32 [{}], {};", guard, address, first);
      case 6:
        return fmt::format("add.f32 {0}, {0}, {1};", first, second);
      case 7:
        return fmt::format("fma.rn.f32 {0}, {0}, 0.3, {1};", first, second);
      case 8:
        return pick<std::string>({test + "@%p1 ret;", fmt::format("st.global.u8 [{}], {};", address, label)});
      case 9:
        return fmt::format("{0} @%p1 bra skip{1};\n{2} skip{1}:", test, label, block(depth + 1));
      default:
        return fmt::format(
            "mov.u32 %r{0}, 0; loop{1}:\n{2} add.u32 %r{0}, %r{0}, 1; setp.lt.u32 %p2, %r{0}, 2; "
            "@%p2 bra loop{1};",
            depth, label, block(depth + 1));
    }
  }

  std::mt19937 random_;
  int labels_ = 0;
};

}  // namespace

TEST_CASE("random runs give the same bits when baked, fused, merged and made dependent") {
  for (unsigned seed = 0; seed < rounds(on_real_gpu() ? 60 : 300);
       ++seed) {  // the driver compiles every kernel
    CAPTURE(seed);
    std::vector<Launch> plain = RandomRun(seed).launches();
    for (Launch& launch : plain) {
      if (seed % 2 == 0) launch = steady(launch);
    }
    std::vector<std::vector<Launch>> chains{plain, {}};

    // The same run again, on other arrays.
    const auto moved = [](Launch launch) {
      for (std::string& bytes : launch.arguments) {
        std::uint64_t address = 0;
        if (bytes.size() != sizeof address) continue;
        std::memcpy(&address, bytes.data(), sizeof address);
        bytes = arguments(address + (array(5) - array(0)))[0];
      }
      return launch;
    };
    for (const Launch& launch : chains[0]) plain.push_back(chains[1].emplace_back(moved(launch)));
    check_same_outcome(plain, {granted(rewritten(chains, {"bake", "dependent-launch"}))});
  }
}

TEST_CASE("launches with random indices give the same bits if they are fused") {
  const std::string update = R"(
    mad.wide.s32 %d8, %r1, 4, %a; mad.wide.s32 %d9, %r1, 4, %b;
    ld.global.f32 %f8, [%d8]; ld.global.f32 %f9, [%d9]; fma.rn.f32 %f8, %f8, 0.3, %f9; st.global.f32 [%d8], %f8;)";
  const unsigned seeds = rounds(on_real_gpu() ? 100 : 500);
  unsigned accepted = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    std::mt19937 random(seed);
    const ir::Shape shape = random_shape(random);
    const auto pointer = [&] { return array(random() % 3) + 512 * sizeof(float); };
    IndexCode code = random_index_code(random, true);
    std::vector<Launch> plain;
    for (int count = 2 + static_cast<int>(random() % 2); count > 0; --count) {
      if (random() % 3 == 0) code = random_index_code(random, true);
      const int n = random() % 6 == 0 ? 101 : 100;
      plain.push_back(steady({kernel({code(update)}), shape, arguments(pointer(), pointer(), 0UL, n, 0.0F)}));
    }
    const ir::Result<Launch> one = fused(plain);
    if (!one) continue;
    CAPTURE(seed);
    REQUIRE(outcome(plain) == outcome({*one}));
    ++accepted;
  }
  CHECK(accepted > seeds / 4);
  CHECK(accepted < seeds * 3 / 4);
}

TEST_CASE("threads go through the same random indices when their branches are pruned") {
  const std::string note =
      "mad.wide.s32 %d9, %r0, 4, %a; ld.global.u32 %r9, [%d9]; mad.lo.s32 %r9, %r9, 31, %r1;"
      "st.global.u32 [%d9], %r9;";
  const unsigned seeds = rounds(on_real_gpu() ? 60 : 500);
  unsigned shortened = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    std::mt19937 random(seed);
    Launch plain = usual_launch({});
    plain.shape = random_shape(random);
    plain.kernel = kernel({random_index_code(random, seed % 2 == 0)(note)});
    const Launch pruned = granted(rewritten({{steady(plain)}}, {"bake", "prune"}));
    CAPTURE(seed);
    REQUIRE(outcome({plain}) == outcome({pruned}));
    shortened += occurrences(pruned.kernel, "bra") < occurrences(baked(plain).kernel, "bra") ? 1 : 0;
  }
  CHECK(shortened > seeds / 10);
}
