#include <fmt/core.h>

#include "ir/kernels.hpp"
#include "ir/launches.hpp"

using namespace ptxbind;
using namespace ptxbind::test;

namespace {

/// Divides by `n` what `dividend` leaves in %d1, given random bits in %d0, and stores quotient and remainder.
Launch dividing(const std::string& type, const std::string& dividend, int divisor) {
  const bool is_wide = type.ends_with("64");
  const std::string body = fmt::format(
      "ld.global.u32 %r0, [%ai]; cvt.u64.u32 %d0, %r0; mul.lo.u64 %d0, %d0, 0x9E3779B97F4A7C15;"
      "cvt.s64.s32 %d2, %n; cvt.s64.s32 %d3, %i; {2} cvt.u32.u64 %r1, %d1; mov.b32 %r2, %n;"
      "div.{0} %{1}4, %{1}1, %{1}2; rem.{0} %{1}5, %{1}1, %{1}2;"
      "mad.wide.s32 %d6, %i, 16, %b; st.global.v2.{0} [%d6], {{%{1}4, %{1}5}};",
      type, is_wide ? 'd' : 'r', dividend);
  return steady(
      {kernel({body}), {{2, 1, 1}, {256, 1, 1}}, arguments(array(0), array(1), array(2), divisor, 0.0F)});
}

}  // namespace

TEST_CASE("a division by a baked number gives the same quotient and remainder") {
  const std::string type = GENERATE("u32", "s32", "u64", "s64");
  const std::string top_bit = type.ends_with("64") ? "0x8000000000000000" : "0x80000000";
  // Random numbers, those around 0 and around the top bit, and some that are known to be small or large.
  const std::vector<std::string> dividends{"mov.b64 %d1, %d0;", "sub.s64 %d1, %d3, 256;",
                                           "sub.s64 %d1, %d3, 256; add.s64 %d1, %d1, " + top_bit + ";",
                                           "mov.b64 %d1, %d3;", "sub.s64 %d1, 0x7fffffff, %d3;"};
  const std::vector<int> divisors = on_real_gpu()
                                        ? std::vector{7, 64, INT32_MAX}
                                        : std::vector{1, 3, 7, 64, 641, 1000, (1 << 30) + 1, INT32_MAX};
  for (const std::string& dividend : dividends) {
    for (const int divisor : divisors) {
      CAPTURE(type, dividend, divisor);
      const Launch plain = dividing(type, dividend, divisor);
      const Launch fast = granted(rewritten({{plain}}, {"bake", "divide"}));
      CHECK(occurrences(fast.kernel, "div.") + occurrences(fast.kernel, "rem.") == 0);
      check_same_outcome({plain}, {fast});
    }
  }
}

TEST_CASE("a division by zero or by a number with its top bit set stays") {
  const Launch plain = dividing(GENERATE("u32", "s32", "u64", "s64"), "mov.b64 %d1, %d0;", GENERATE(0, -3));
  CHECK(occurrences(granted(rewritten({{plain}}, {"bake", "divide"})).kernel, "div.") == 1);
}
