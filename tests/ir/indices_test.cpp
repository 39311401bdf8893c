#include "ir/analysis/indices.hpp"

#include <algorithm>
#include <random>

#include "ir/kernels.hpp"
#include "ir/launches.hpp"
#include "ir/ssa/lift.hpp"

using namespace ptxbind;
using namespace ptxbind::ir;
using namespace ptxbind::test;

namespace {

// The range of what the kernel stores last, in the usual launch, as a signed number.
std::optional<Range> stored_range(const Module& module) {
  const Stage stage = stage_of(steady(usual_launch(module)));
  Value stored = no_value;
  for_each_operation(*stage.kernel, [&](const Operation& each) {
    if (each.opcode() == Opcode::st) stored = each.inputs[2];
  });
  Indices indices(*stage.kernel, stage.shape, stage.constants);
  const auto exact = indices.exact(stored, Type::s32);
  return exact ? std::optional(indices.range(*exact)) : std::nullopt;
}

std::optional<Range> range_of_r1(const std::string& body) {
  return stored_range(kernel({body + "st.u32 [%ai], %r1;"}));
}

}  // namespace

TEST_CASE("quotients, remainders, minima, selections and counters have ranges") {
  CHECK(range_of_r1("div.s32 %r1, %i, 10;") == Range{0, 12});
  CHECK(range_of_r1("rem.s32 %r1, %i, %n;") == Range{0, 99});
  CHECK(range_of_r1("sub.s32 %r2, %i, 1; max.s32 %r3, %r2, 0; min.s32 %r1, %r3, %n;") == Range{0, 100});
  CHECK(range_of_r1("selp.s32 %r1, -3, %thread, %p1;") == Range{-3, 31});
  CHECK(range_of_r1("ld.s8 %r1, [%b];") == Range{-128, 127});
  CHECK(range_of_r1("mov.u32 %r2, 2; loop: mov.u32 %r1, %r2; add.s32 %r2, %r2, 7; setp.lt.s32 %p1, %r2, %n; "
                    "@%p1 bra loop;") == Range{2, 93});
  CHECK(range_of_r1("ld.u8 %r2, [%b]; mul.lo.s32 %r1, %r2, %thread;") == Range{0, 255 * 31});
  CHECK(range_of_r1("ld.s8 %r2, [%b]; mul.lo.s32 %r1, %r2, %thread;") == range_of(Type::s32));
  CHECK(range_of_r1("ld.u16 %r2, [%b]; mul.lo.s32 %r1, %r2, %r2;") == range_of(Type::s32));
  CHECK_FALSE(range_of_r1("mul.lo.s32 %r1, %i, 100000000;"));
}

TEST_CASE("equal formulas are one term") {
  CHECK(range_of_r1("div.u32 %r2, %i, 8; shr.s32 %r3, %i, 3; sub.s32 %r1, %r2, %r3;") == Range{0, 0});
}

TEST_CASE("random integer formulas stay within their ranges") {
  constexpr const char* operations[] = {"add.s32", "sub.s32", "mul.lo.s32", "min.s32", "min.u32", "max.s32",
                                        "max.u32", "and.b32", "or.b32",     "shl.b32", "shr.s32", "shr.u32"};
  constexpr const char* operands[] = {"%r1", "%r1", "%r2", "%i", "%n", "%thread",
                                      "1",   "3",   "7",   "-1", "30", "0x7fffffff"};
  int narrow = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::string body = "mov.u32 %r1, %i; sub.s32 %r2, %thread, 9;";
    for (int i = 0; i < 4; ++i) {
      const char* other = operands[random() % std::size(operands)];
      body += random() % 4 == 0
                  ? fmt::format("{}.{}32 %r1, %r1, 5;", random() % 2 ? "div" : "rem", "su"[random() % 2])
                  : fmt::format("{} %r1, %r1, {};", operations[random() % std::size(operations)], other);
    }
    const Module module = kernel({body + "st.u32 [%ai], %r1;"});
    const std::optional<Range> range = stored_range(module);
    if (!range || *range == range_of(Type::s32)) continue;
    ++narrow;
    const std::vector<std::uint32_t> words = outcome({usual_launch(module)});
    const auto [lowest, highest] =
        std::ranges::minmax(std::span(reinterpret_cast<const std::int32_t*>(words.data()), 128));
    CAPTURE(body);
    REQUIRE((lowest >= range->low && highest <= range->high));
  }
  CHECK(narrow > 100);
}
