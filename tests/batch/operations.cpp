#include "operations.hpp"

#include <bit>
#include <limits>
#include <random>

#include <fmt/core.h>

namespace ptxbind::test {
namespace {

using Texts = std::vector<std::string>;
using Values = std::vector<std::uint64_t>;

Texts joined(Texts first, const Texts& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// What floats and doubles have in common. `type` may begin with `ftz`.
Texts arithmetic(const std::string& type) {
  Texts all;
  for (const char* pattern : {"add.{0} r, a, b;",
                              "sub.{0} r, b, a;",
                              "sub.{0} r, a, a;",
                              "add.{0} r, a, 0.0;",
                              "mul.{0} r, a, b;",
                              "mul.{0} r, a, a;",
                              "mul.{0} r, a, 2.0;",
                              "mul.{0} r, a, 0.5;",
                              "fma.rn.{0} r, a, b, 1.0;",
                              "fma.rn.{0} r, b, b, a;",
                              "neg.{0} r, a;",
                              "abs.{0} r, a;",
                              "min.{0} r, a, b;",
                              "max.{0} r, a, b;",
                              "min.{0} r, a, 1.0;",
                              "max.{0} r, a, 0.0;",
                              "setp.ge.{0} p, a, 0.0; selp.{1} r, 1.0, 0.0, p;",
                              "setp.lt.{0} p, a, b; selp.{1} r, a, b, p;",
                              "div.rn.{0} r, a, b;",
                              "rcp.rn.{0} r, a;",
                              "sqrt.rn.{0} r, a;",
                              "cvt.rzi.{0}.{1} r, a;",
                              "rsqrt.approx.{0} r, a;"}) {
    all.push_back(fmt::format(fmt::runtime(pattern), type, type.substr(type.size() - 3)));
  }
  return all;
}

Texts approximations(const std::string& ftz) {
  Texts all;
  for (const char* pattern :
       {"rcp.approx{0}.f32 r, a;", "div.approx{0}.f32 r, a, b;", "div.approx{0}.f32 r, b, a;",
        "div.full{0}.f32 r, b, a;", "sqrt.approx{0}.f32 r, a;", "ex2.approx{0}.f32 r, a;",
        "lg2.approx{0}.f32 r, a;", "sin.approx{0}.f32 r, a;", "cvt{0}.sat.f32.f32 r, a;"}) {
    all.push_back(fmt::format(fmt::runtime(pattern), ftz));
  }
  return all;
}

Texts conversions() {
  return {"cvt.rn.f16.f32 h, a; cvt.f32.f16 r, h;",
          "cvt.f64.f32 d, a; sqrt.rn.f64 d, d; cvt.rn.f32.f64 r, d;",
          "cvt.rzi.s32.f32 r, a;",
          "cvt.rn.f32.s32 r, a;",
          "copysign.f32 r, b, a;",
          "tanh.approx.f32 r, a;"};
}

Texts integers(int bits) {
  Texts all;
  for (const char* pattern : {"add.s{0} r, a, b;", "mul.lo.s{0} r, a, b;", "div.s{0} r, a, b;",
                              "rem.u{0} r, b, a;", "min.s{0} r, a, b;", "abs.s{0} r, a;", "shr.s{0} r, a, 3;",
                              "xor.b{0} r, a, b;", "shl.b{0} t, a, 1; shr.u{0} r, t, 1;"}) {
    all.push_back(fmt::format(fmt::runtime(pattern), bits));
  }
  return all;
}

/// What all 16-bit formats have, alone or in pairs, from compute capability 8.0 on.
Texts small_floats(const std::string& type) {
  Texts all;
  for (const char* pattern : {"fma.rn.{0} r, a, b, b;", "fma.rn.relu.{0} r, b, b, a;", "neg.{0} r, a;",
                              "abs.{0} r, a;", "min.{0} r, a, b;", "max.{0} r, a, b;"}) {
    all.push_back(fmt::format(fmt::runtime(pattern), type));
  }
  if (type.starts_with("bf")) return all;
  for (const char* pattern :
       {"add.{0} r, a, b;", "mul.{0} r, a, b;", "add.sat.{0} r, a, b;", "ex2.approx.{0} r, a;"}) {
    all.push_back(fmt::format(fmt::runtime(pattern), type));
  }
  return all;
}

Values with_random_bits(Values values) {
  std::mt19937_64 random(1);
  while (values.size() < 32) values.push_back(random());
  return values;
}

template <class Float, class Bits>
Values edge_values() {
  using Limits = std::numeric_limits<Float>;
  Values values{std::bit_cast<Bits>(Limits::quiet_NaN())};
  for (const Float each :
       {Float(0), Float(1), Float(2), Float(0.3), Float(1.7), Float(77.7), Limits::infinity(), Limits::max(),
        Limits::min(), Limits::min() * Float(1.3), Limits::min() / 3, Limits::denorm_min()}) {
    values.insert(values.end(), {std::bit_cast<Bits>(each), std::bit_cast<Bits>(-each)});
  }
  return with_random_bits(values);
}

}  // namespace

std::vector<OperationFamily> operation_families() {
  const Values floats = edge_values<float, std::uint32_t>();
  Values halves = with_random_bits({0, 0x8000, 1, 0x0400, 0x3C00, 0xBC00, 0x4000, 0x7BFF, 0x7C00, 0xFC00,
                                    0x7FFF, 0x3F80, 0x7F80, 0xFF80, 0x0080});
  for (std::size_t i = 1; i < halves.size(); ++i) halves[i] ^= halves[i - 1] << 16;
  return {
      {"float", 32, "cvt.rn.f32.s32 r, k;",
       joined(joined(arithmetic("f32"), approximations("")), conversions()), floats},
      {"float with fast math", 32, "cvt.rn.f32.s32 r, k;",
       joined(arithmetic("ftz.f32"), approximations(".ftz")), floats},
      {"double", 64, "cvt.rn.f64.s32 r, k;",
       joined(arithmetic("f64"), {"rcp.approx.ftz.f64 r, a;", "cvt.rn.f32.f64 w, a; cvt.f64.f32 r, w;"}),
       edge_values<double, std::uint64_t>()},
      {"half", 16, "cvt.rn.f16.s32 r, k;",
       joined(small_floats("f16"), {"cvt.f32.f16 w, a; rcp.approx.ftz.f32 w, w; cvt.rn.f16.f32 r, w;"}),
       halves},
      {"bfloat16", 16, "cvt.rn.f32.s32 w, k; cvt.rn.bf16.f32 r, w;", small_floats("bf16"), halves},
      {"pairs of halves", 32, "cvt.rn.f16.s32 h, k; mov.b32 r, {h, h};",
       joined(small_floats("f16x2"), small_floats("bf16x2")), halves},
      {"32-bit integers among floats", 32, "mov.b32 r, k;",
       joined(integers(32),
              {"cvt.rn.f32.s32 r, a;", "cvt.rzi.s32.f32 r, a;", "neg.f32 r, a;", "add.f32 r, a, b;"}),
       floats},
      {"64-bit integers", 64, "cvt.s64.s32 r, k;", integers(64),
       with_random_bits({0, 1, 2, UINT64_MAX, INT64_MAX, std::uint64_t{1} << 63, UINT32_MAX})},
  };
}

}  // namespace ptxbind::test
