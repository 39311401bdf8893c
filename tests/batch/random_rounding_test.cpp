// Random kernels that leave their rounding to the driver's compiler. The simulator contracts nothing, so
// there this checks only that what is learnt reaches the batch.
#include <bit>
#include <cmath>
#include <random>
#include <regex>

#include <fmt/core.h>

#include "support/gpu.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

constexpr int rounding_threads = 4096;

class ArithmeticWriter {
 public:
  explicit ArithmeticWriter(unsigned seed)
      : random_(seed), type_(seed % 4 == 0 ? "f64" : "f32"), words_(seed % 4 == 1 ? "ftz.f32" : type_) {}

  /// `k(out, in, float s)` reads three words at its index and writes three.
  std::string kernel(unsigned number) {
    std::string body = type_ == "f64" ? "cvt.f64.f32 v3, s;" : "mov.f32 v3, s;";
    for (int i = 0; i < 3; ++i) body += fmt::format("ld.global.{} v{}, [from+{}];", type_, i, 8 * i);
    for (auto steps = 1 + random_() % 6; steps > 0; --steps) body += "\n" + step();
    for (int i = 0; i < 3; ++i)
      body += fmt::format("st.global.{} [to+{}], v{};", type_, 8 * i, count_ - 1 - i);
    return fmt::format(R"(
.visible .entry k{}(.param .u64 out, .param .u64 in, .param .f32 scalar) {{
  .reg .{} v<48>; .reg .f32 s; .reg .b32 i, block; .reg .b64 from, to; .reg .pred p;
  mov.u32 i, %tid.x; mov.u32 block, %ctaid.x; mad.lo.s32 i, block, 256, i; ld.param.f32 s, [scalar];
  ld.param.u64 from, [in]; mad.wide.s32 from, i, 24, from; ld.param.u64 to, [out]; mad.wide.s32 to, i, 24, to;
  {}
  ret;
}})",
                       number, type_, body);
  }

 private:
  std::string value() { return fmt::format("v{}", random_() % count_); }
  std::string factor() { return random_() % 4 == 0 ? (random_() % 2 == 0 ? "0.3" : "-1.7") : value(); }

  std::string compute(std::string_view opcode, const std::string& first, const std::string& second = {}) {
    return fmt::format("{}.{} v{}, {}{}{};", opcode, words_, count_++, first, second.empty() ? "" : ", ",
                       second);
  }

  std::string latest() const { return fmt::format("v{}", count_ - 1); }

  // A product, and something that the compiler may merge with it.
  std::string step() {
    const std::string other = value();
    std::string text = compute("mul", value(), factor());
    if (random_() % 8 == 0) text += compute("neg", latest());
    const std::string product = latest();
    const char* sum = random_() % 2 == 0 ? "add" : "sub";
    switch (random_() % 6) {
      case 0:
        return text + compute(sum, product, other);
      case 1:
        text += compute("mul", value(), factor());
        return text + compute(sum, product, latest());
      case 2: {
        constexpr const char* scales[] = {"2.0", "4.0", "8.0", "0.5", "0.25", "0.125", "-0.5"};
        text += compute("mul", product, scales[random_() % std::size(scales)]);
        return random_() % 2 == 0 ? text : text + compute("mul", latest(), other);
      }
      case 3:
        text += fmt::format("setp.gt.{} p, {}, 1.0; mov.{} v{}, {}; @p bra skip{};", type_, other, type_,
                            count_, other, count_);
        text += compute(sum, other, product);
        return text + fmt::format("skip{}:", count_ - 1);
      default:
        return text + compute(sum, other, product);
    }
  }

  std::mt19937 random_;
  std::string type_, words_;
  int count_ = 4;
};

/// Read as floats, a third are ordinary, and the others have products near the least or the greatest float.
std::vector<std::uint64_t> rounding_inputs() {
  std::mt19937 random(7);
  std::uniform_real_distribution<float> fractions(1, 2);
  std::vector<std::uint64_t> words(3 * rounding_threads);
  for (std::size_t i = 0; i < words.size(); ++i) {
    constexpr int exponents[] = {0, 0, 0, -63, 63, -125, 125, -63};
    const int exponent = exponents[i / 3 % 8] * (i / 3 % 8 > 4 && i % 3 == 1 ? 0 : 1);
    const float low = std::ldexp(fractions(random), exponent + static_cast<int>(random() % 5) - 3);
    const std::uint64_t high = std::bit_cast<std::uint64_t>(double{fractions(random)}) >> 32 << 32;
    words[i] = high | std::bit_cast<std::uint32_t>(random() % 4 == 0 ? -low : low);
  }
  return words;
}

}  // namespace

TEST_CASE("random kernels whose rounding is the compiler's choice are fused with the same bits") {
  const char* wanted = std::getenv("PTXBIND_TEST_SEEDS");
  const unsigned count = wanted != nullptr ? std::stoul(wanted) : on_real_gpu() ? 64 : 16;
  std::string text = ".version 7.0\n.target sm_70\n.address_size 64\n";
  for (unsigned seed = 0; seed < count; ++seed) text += ArithmeticWriter(seed).kernel(seed);
  const Module module = Module::from_ptx(text);
  const Module uncontracted =
      Module::from_ptx(std::regex_replace(text, std::regex(R"((mul|add|sub)\.f)"), "$1.rn.f"));
  const Buffer<std::uint64_t> inputs(rounding_inputs());
  Buffer<std::uint64_t> first(inputs.size());
  Buffer<std::uint64_t> second(inputs.size());
  const Stream stream;
  unsigned fused = 0;
  unsigned contracted = 0;
  for (unsigned seed = 0; seed < count; ++seed) {
    CAPTURE(ArithmeticWriter(seed).kernel(seed));
    Batch batch(stream, {.merge = false, .dependent_launch = false, .tune = false});
    const auto outcome = [&](const Module& kernels, Queue queue) {
      first.fill(0);
      second.fill(0);
      Kernel(kernels, seed)(linear(rounding_threads, 256).on(queue), first, inputs, 1.3F);
      Kernel(kernels, seed)(linear(rounding_threads, 256).on(queue), second, first, 0.7F);
      batch.submit();
      batch.wait_for_compiler();
      return std::pair(first.to_host(), second.to_host());
    };
    const auto plain = outcome(module, stream);
    contracted += outcome(uncontracted, stream) != plain ? 1 : 0;
    for (int round = 0; round < 6; ++round) {
      const bool is_same = outcome(module, batch) == plain;
      REQUIRE(is_same);
    }
    fused += batch.counts().launches_run < 12 ? 1 : 0;
  }
  CAPTURE(count, fused, contracted);
  CHECK(fused >= count * 3 / 4);
  CHECK((on_real_gpu() ? contracted > count / 3 : contracted == 0));
}
